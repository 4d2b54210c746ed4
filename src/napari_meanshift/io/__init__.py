"""Files in and out. Nothing here needs Qt, and a format's library loads on first use."""
