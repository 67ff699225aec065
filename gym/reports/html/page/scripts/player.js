// A call's audio: both waveforms on one time axis, with markers, and a click plays from there.

const MAX_CHIPS_OF_A_KIND = 4;

function waveform(peaks, role) {
  const loudest = Math.max(...peaks, 10);
  const bar = (peak, index) => {
    const height = Math.max(1.5, (92 * peak) / loudest);
    return `M${index + 0.5} ${50 - height / 2}v${height}`;
  };
  return svg(
    `svg.wave.${role}`,
    { viewBox: `0 0 ${peaks.length} 100`, preserveAspectRatio: "none" },
    svg("path", { d: peaks.map(bar).join("") }),
  );
}

function timeAxis(duration, at) {
  const step = [1, 2, 5, 10, 15, 30, 60, 120, 300].find((size) => duration / size <= 8) ?? 900;
  const times = Array.from({ length: Math.ceil(duration / step - 0.3) }, (_, index) => index * step);
  return el(
    ".axis",
    times.map((time) => el("span", { style: `left: ${at(time)}` }, clock(time))),
  );
}

function markSpokenTurn(time) {
  const turns = [...main.querySelectorAll(".now .turn")];
  const spoken = turns.findLast((turn) => turn.querySelector(".bubble") && Number(turn.dataset.start) <= time);
  for (const turn of turns) turn.classList.toggle("playing", turn === spoken);
}

function player({ source, duration, peaks }, marks) {
  const at = (time) => `${(100 * Math.min(time, duration)) / duration}%`;
  const audio = el("audio", { src: source, preload: "metadata" });
  const head = el(".playhead");
  const position = el("span.position");
  const trouble = el("p.note", { hidden: "" });
  // A refusal to play is shown by the error listener; an interrupted start needs no word.
  const play = () => audio.play().catch(() => {});
  const toggle = () => (audio.paused ? play() : audio.pause());
  const seek = (time) => {
    audio.currentTime = Math.max(0, time);
    play();
  };
  const button = el("button.play", { onclick: toggle });
  const onclick = (event) => {
    const box = track.getBoundingClientRect();
    seek((duration * (event.clientX - box.left)) / box.width);
  };
  const region = ({ kind, start, end }) =>
    el(`.region.${kind}`, { title: markLabels[kind], style: `left: ${at(start)}; width: ${at(end - start)}` });
  const track = el(
    ".track",
    { onclick },
    marks.map(region),
    peaks.map((channel, index) => waveform(channel, ["caller", "agent"][index])),
    head,
  );
  const show = () => {
    head.style.left = at(audio.currentTime);
    replace(position, `${clock(audio.currentTime)} / ${clock(duration)}`);
  };
  const showButton = () =>
    replace(button, { "aria-label": audio.paused ? "Play" : "Pause" }, icon(audio.paused ? "play" : "pause"));
  audio.addEventListener("play", showButton);
  audio.addEventListener("pause", showButton);
  audio.addEventListener("timeupdate", () => {
    show();
    markSpokenTurn(audio.currentTime);
  });
  audio.addEventListener("error", () => {
    replace(trouble, "The audio cannot be played. Keep this page beside the run's folders.");
    trouble.hidden = false;
  });
  show();
  showButton();
  const chip = ({ kind, start }) =>
    el(`button.chip.${kind}`, { onclick: () => seek(start - 1) }, `${markLabels[kind]} ${clock(start)}`);
  const chips = [...groupBy(marks, (mark) => mark.kind).values()].map((alike) => [
    alike.slice(0, MAX_CHIPS_OF_A_KIND).map(chip),
    alike.length > MAX_CHIPS_OF_A_KIND && el("small", `and ${number(alike.length - MAX_CHIPS_OF_A_KIND)} more`),
  ]);
  const view = el(
    ".card.player",
    el(".transport", button, position, chips),
    el(".lanes", el(".speakers", el("span", "Caller"), el("span", "Agent")), el("", track, timeAxis(duration, at))),
    trouble,
    audio,
  );
  return { view, seek };
}
