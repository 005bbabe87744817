"""What a picture says about taste."""
