// Each team's gauge over the episode, with a cross where it lost a unit.

function drawTimeline(canvas, recording) {
  const context = freshContext(canvas);
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  const x = (frame) => (width * frame) / recording.num_steps;
  const y = (total) => mix(height - 4, 5, total / recording.peakGauge);

  recording.playingTeams.forEach(({ gauge }, team) => {
    context.strokeStyle = context.fillStyle = teamColour(team);
    context.beginPath();
    gauge.forEach((total, frame) => context.lineTo(x(frame), y(total)));
    Object.assign(context, { globalAlpha: 1, lineWidth: 1.5 });
    context.stroke();
    context.lineTo(width, y(0));
    context.lineTo(0, y(0));
    context.globalAlpha = 0.06;
    context.fill();
  });

  Object.assign(context, { globalAlpha: 1, lineWidth: 1.5 });
  for (const unit of recording.units.filter(({ death, team }) => death !== null && !recording.teams[team].is_neutral)) {
    const [across, down] = [Math.min(x(unit.last), width - 4), y(recording.teams[unit.team].gauge[unit.last])];
    context.strokeStyle = teamColour(unit.team);
    context.beginPath();
    for (const slope of [-3, 3]) {
      context.moveTo(across - 3, down - slope);
      context.lineTo(across + 3, down + slope);
    }
    context.stroke();
  }
}
