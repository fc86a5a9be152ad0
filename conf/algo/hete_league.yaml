# Heterogeneous league training: PPO with past teammates, a hyper-network and policy resonance.
defaults:
  - _ppo
  - _self_

name: hete_league
hyper_network: true
resonance:
  enabled: ${oc.select:for_env.ppo.resonance,true}
