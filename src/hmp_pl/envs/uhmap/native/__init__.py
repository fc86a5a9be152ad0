"""The built-in simulator: a reconstruction of the Unreal-MAP server, never checked against a live one."""
