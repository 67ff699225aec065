// Finding a quote in its turn. Like the judge's check of it, this ignores case, spacing and typography.

function fold(text) {
  return text
    .normalize("NFKC")
    .toUpperCase()
    .toLowerCase()
    .replace(/ς/g, "σ")
    .replace(/[‘’‚‛ʼ]/g, "'")
    .replace(/[“”„«»]/g, '"')
    .replace(/[‐‑‒–—−]/g, "-")
    .replace(/[\u200b\u00ad\ufeff]/g, "")
    .replace(/\s+/g, " ");
}

/** Where `quote` stands in `text`, as [start, end]. All of the text, if the words are not there as quoted. */
function locate(text, quote) {
  if (text.includes(quote)) return [text.indexOf(quote), text.indexOf(quote) + quote.length];
  let folded = "";
  const origins = [];
  for (const { 0: piece, index } of text.matchAll(/\s+|.\p{M}*/gsu)) {
    const plain = fold(piece);
    folded += plain;
    for (let count = plain.length; count--;) origins.push([index, index + piece.length]);
  }
  // The judge reads turns as JSON, and may copy its escapes.
  for (const spelling of [quote, quote.replace(/\\[nrt]/g, " ").replace(/\\(.)/g, "$1")]) {
    const wanted = fold(spelling).replace(/^["' .]+|["' .]+$/g, "");
    const at = wanted ? folded.indexOf(wanted) : -1;
    if (at >= 0) return [origins[at][0], origins[at + wanted.length - 1][1]];
  }
  return [0, text.length];
}

/** The text with its quotes marked. Where quotes overlap, the worse finding gives the colour. */
function highlighted(text, quotes) {
  const spans = quotes
    .map((evidence) => ({ ...evidence, range: locate(text, evidence.quote) }))
    .sort((a, b) => byTone(a.tone, b.tone));
  const cuts = [...new Set([0, text.length, ...spans.flatMap((span) => span.range)])].sort((a, b) => a - b);
  return cuts.slice(1).map((end, index) => {
    const piece = text.slice(cuts[index], end);
    const span = spans.find(({ range }) => range[0] <= cuts[index] && end <= range[1]);
    return span ? el(`mark.${span.tone}`, { title: span.title }, piece) : piece;
  });
}

function quoteLink(conversation, evidence, tone) {
  return el(
    `a.quote.${tone}`,
    { href: linkTo(conversation, { turn: evidence.turn }), onclick: () => showTurn(evidence.turn, conversation) },
    el("q", { dir: "auto" }, evidence.quote),
    el("small", `${evidence.role}, turn ${evidence.turn}`),
  );
}
