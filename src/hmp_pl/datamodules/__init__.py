"""Playing episodes and turning them into minibatches."""
