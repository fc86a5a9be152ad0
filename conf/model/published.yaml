# Unreal-MAP's attention networks: HeteNet with algo=hete_league, the shared trunk with algo=ppo_ma.
name: published
width: 24
warmup_updates: 2 # collects that only settle the normaliser
