"""Obstacles for hand-made scenes, and their geometry worked out by brute force."""

import numpy as np

EVERYTHING = ("driving", "shots", "sight")
SCATTERED = {
    "rock": {"shape": "round", "radius": [100, 400], "count": 10, "area": [-3500, -3500, 3500, 3500]},
    "wall": {"shape": "box", "length": [400, 1500], "width": [10, 200], "yaw": [0, 180], "count": 6},
    "cross": {"shape": "box", "length": 1500, "width": 10, "yaw": 30, "at": [[0, 0], [200, 100]], "height": 3000},
    "knot": {"shape": "round", "radius": 250, "at": [[-300, 100], [100, 250]], "turns": True},
}
SCATTERED["wall"] |= {"area": SCATTERED["rock"]["area"], "height": 1500}


def shape(x, y, *, radius=0, length=0, width=0, yaw=0, height=600, blocks=EVERYTHING):
    """Each number may be an array, with a value for each world."""
    facing = {"yaw": yaw, "facing_x": np.cos(np.radians(yaw)), "facing_y": np.sin(np.radians(yaw))}
    sizes = {"half_length": length / 2, "half_width": width / 2, "radius": radius}
    reach = np.hypot(length, width) / 2 + radius
    return {"x": x, "y": y, **facing, **sizes, "reach": reach, "top": 100 + height}, blocks


def stand(engine, obstacles):
    terrain, tables = engine.channel.records["terrain"], engine.channel.obstacles
    for name in obstacles[0][0] if obstacles else ():
        tables[name] = np.stack([np.broadcast_to(values[name], tables.shape[0]) for values, _ in obstacles], axis=1)
    terrain["present"][:] = 2 ** len(obstacles) - 1
    for what in EVERYTHING:
        terrain[f"stops_{what}"][:] = sum(1 << index for index, (_, blocks) in enumerate(obstacles) if what in blocks)


def depths(engine, world, points, what):
    """[..., obstacle]: how far `points` [..., 3] lie within those that block `what`, sideways. Above one it is -inf."""
    bits = engine.channel.records["terrain"][f"stops_{what}"][world]
    which = [index for index in range(32) if bits >> index & 1]
    names = ("x", "y", "yaw", "half_length", "half_width", "radius", "top")
    x, y, yaw, length, width, radius, top = (engine.channel.obstacles[name][world, which] for name in names)
    points = np.asarray(points, float)[..., None, :]
    local = (points[..., 0] - x + 1j * (points[..., 1] - y)) * np.exp(-1j * np.radians(yaw))
    along, aside = abs(local.real) - length, abs(local.imag) - width
    gaps = np.hypot(np.maximum(along, 0), np.maximum(aside, 0)) + np.minimum(np.maximum(along, aside), 0) - radius
    return np.where(points[..., 2] < top, -gaps, -np.inf)


def depth_of_line(engine, world, start, end, what):
    """The deepest that it gets into any obstacle, to within 2 cm."""
    points = np.linspace(start, end, 2 + int(np.linalg.norm(np.subtract(end, start)) / 4))
    return depths(engine, world, points, what).max(initial=-np.inf)
