"""What a radio decides, with no I/O: rotation, the mix, stations and onboarding."""
