"""Unreal-MAP's wire protocol: a client that supervises servers, and a server for the native simulator."""
