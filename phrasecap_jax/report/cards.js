// A photo's card. The page's data becomes text nodes and attribute values, and is never parsed as markup.

const page = JSON.parse(document.getElementById("page").textContent);
const pictures = JSON.parse(document.getElementById("pictures").textContent);

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

const percent = (share) => `${Math.round(100 * share)}%`;
const decimal = (score) => score.toFixed(3);

// Each scorer has a scale of its own, so a shade is the share of the page's phrases that score lower.
const sortedScores = Float64Array.from(page.cards.flatMap((card) => card.phrases.map(([, , score]) => score))).sort();

function shadeOf(score) {
  let [low, high] = [0, sortedScores.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    [low, high] = sortedScores[middle] < score ? [middle + 1, high] : [low, middle];
  }
  return low / Math.max(sortedScores.length - 1, 1);
}

// Where phrases overlap, the text takes the mean of their shades.
function shaded(text, phrases) {
  const title = phrases.map((phrase) => `${phrase.text}: ${phrase.score}`).join("\n");
  const mark = element("mark", { title }, text);
  mark.style.setProperty("--shade", phrases.reduce((sum, p) => sum + shadeOf(p.score), 0) / phrases.length);
  return mark;
}

function phrasesOf(card) {
  const characters = Array.from(card.caption); // spans count code points, not UTF-16 units
  return card.phrases.map(([start, stop, score, support]) => {
    return { start, stop, score, support, text: characters.slice(start, stop).join("") };
  });
}

function shadedCaption(card) {
  const [characters, phrases] = [Array.from(card.caption), phrasesOf(card)];
  const edges = new Set([0, characters.length, ...phrases.flatMap((phrase) => [phrase.start, phrase.stop])]);
  const cuts = [...edges].sort((a, b) => a - b);
  const pieces = cuts.slice(1).map((stop, place) => {
    const start = cuts[place];
    const text = characters.slice(start, stop).join("");
    const covering = phrases.filter((phrase) => phrase.start <= start && stop <= phrase.stop);
    return covering.length ? shaded(text, covering) : text;
  });
  return element("p", { className: "caption", dir: "auto" }, ...pieces);
}

function picture(name, place) {
  if (place === null) return null;
  return element("img", { src: `data:image/jpeg;base64,${pictures[place]}`, alt: name, title: name });
}

function list(className, items) {
  return items.length && element("ul", { className }, ...items.map((item) => element("li", { dir: "auto" }, item)));
}

function phraseRow(phrase) {
  const sources = phrase.support.map(([name, place]) => picture(name, place) ?? element("span", {}, name));
  return element(
    "div",
    {},
    element("div", { className: "phrase" }, shaded(phrase.text, [phrase]), String(phrase.score)),
    sources.length && element("div", { className: "support" }, ...sources),
  );
}

// Filled when first opened, as it may hold dozens of pictures.
function explanation(card) {
  const { alternatives } = card;
  const title = alternatives.length ? "Phrases and alternatives" : "Phrases";
  const details = element("details", {}, element("summary", {}, title));
  const fill = () =>
    details.append(
      element(
        "div",
        {},
        list("phrases", phrasesOf(card).map(phraseRow)),
        alternatives.length && element("h4", {}, "Alternatives"),
        list("alternatives", alternatives),
      ),
    );
  details.addEventListener("toggle", fill, { once: true });
  return details;
}

const predictedRow = ([kind, phrases]) => element("span", {}, element("b", {}, kind), ` ${phrases.join(" · ")}`);

function cardElement(card) {
  const fact = (label, value) => element("span", {}, `${label} `, element("b", {}, value));
  return element(
    "article",
    { className: "card" },
    picture(card.name, card.picture),
    shadedCaption(card),
    element(
      "p",
      { className: "facts" },
      card.cider !== null && fact("CIDEr", decimal(card.cider)),
      card.confidence !== null && fact("Confidence", decimal(card.confidence)),
      card.is_users && element("b", {}, "✓ Written or checked by you"),
      element("bdi", { className: "name", title: card.name }, card.name),
    ),
    list("predicted", Object.entries(card.predicted).map(predictedRow)),
    list("references", card.references),
    !card.is_users && explanation(card),
  );
}
