"""Train a team: python train.py env=uhmap_adversial algo=hete_league"""

from hmp_pl.commands.main import train

if __name__ == "__main__":
    train()
