"""The monitor's state: open lists, what their users did, the radio's tracks, and the scores."""
