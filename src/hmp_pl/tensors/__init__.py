"""The tensors through which playing and learning meet, and the ways to compute them on any device."""
