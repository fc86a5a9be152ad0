# @package _global_
for_env:
  ppo:
    # With less entropy at first, both sides settle on one way to play, and the learner stops gaining on its past selves.
    entropy: 0.03
    final_entropy_share: 0.0
    # In a battle the attacker is worse off, so two like teams learn to wait each other out. Much more teaches both to rush.
    step_cost: 0.003
