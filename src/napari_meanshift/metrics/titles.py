"""What each measure is called in tables and plots for people."""

TITLES = {
    "pri": "Rand index (PRI)",
    "vi": "Variation of information, bits",
    "gce": "Consistency error (GCE)",
    "bde": "Boundary error (BDE), pixels",
    "covering": "Covering",
    "seg": "Outline overlap (SEG)",
    "f1": "Detection F1",
    "precision": "Precision",
    "recall": "Recall",
    "matched": "Objects matched",
    "missed": "Objects missed",
    "spurious": "False objects",
    "regions": "Regions",
    "compactness": "Compactness",
    "circularity": "Circularity",
    "elongation": "Elongation",
    "si": "Spatial information (SI)",
    "texture_variance": "Texture variance",
    "elongation_difference": "Elongation difference",
    "size_difference": "Size difference, pixels",
}
