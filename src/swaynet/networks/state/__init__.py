"""The parts of the state-space network: its time loops, and how it is fitted."""
