import pytest

from hmp_pl.commands.composition import load_config


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("no_league", {"league.capacity": 0}),
        ("no_resonance", {"algo.resonance.enabled": False}),
        ("no_hyper_network", {"algo.hyper_network": False}),
        ("no_dual_clip", {"algo.dual_clip": None}),
    ],
)
def test_an_ablation_changes_one_thing(name, change):
    full, ablated = load_config().by_key(), load_config([f"experiment={name}"]).by_key()
    assert {key: value for key, value in ablated.items() if value != full[key]} == change
