"""Decides what is due to run. The schedule and the sensors in defs/ only pass that on."""
