# @package _global_
for_env:
  ppo:
    # With less entropy at first, both sides settle on one way to play, and the learner stops gaining on its past selves.
    entropy: 0.03
    final_entropy_share: 0.0
    final_learning_rate_share: 0.1
    resonance: false # it drives the entropy down, and the learner then stops gaining
    # In a battle the attacker is worse off, so two like teams learn to wait each other out. Much more teaches both to rush.
    step_cost: 0.003
  self_play:
    shift: 3000 # in a battle; else two like teams always meet at the centre, and learn to fight nowhere else
