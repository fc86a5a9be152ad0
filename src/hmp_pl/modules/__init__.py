"""Networks, losses and the LightningModule."""
