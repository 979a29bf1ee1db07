import json
import shutil

from tests import toy


def test_a_folder_gets_the_captions_that_evaluation_gave(command, finished, data):
    (data / "images/._test_00000.png").write_text("macOS metadata")
    shutil.copytree(data / "images", data / "images/.thumbnails")
    lines = command("caption", f"--workdir={finished()}", data / "images").out.splitlines()
    assert len(lines) == 120
    for row in toy.read(finished() / "eval/test/captions.json"):
        assert f"{data / 'images' / row['image_id']}\t{row['caption']}" in lines


def test_every_word_is_in_a_scored_phrase_and_a_broken_photo_stops_no_other(command, finished, data):
    (data / "broken.jpg").write_text("not a photo")
    photos = data / "broken.jpg", data / "images/val_00000.png", data / "absent.jpg"
    result = command("caption", f"--workdir={finished()}", "--format=jsonl", *photos, status=1)
    line = json.loads(result.out)
    assert line["caption"] == " ".join(used["phrase"] for used in line["phrases"])
    assert "broken.jpg: not a readable image" in result.err
    assert "2 of the 3 photos" in result.err
