"""Where bytes are: places, listings, compression, publishing, and the guards on both ends."""
