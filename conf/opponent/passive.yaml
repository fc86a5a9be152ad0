# Gives no orders.
kind: script
name: passive
