"""Compress and recognise faces with PCA. Usage: python eigenfaces.py DATA_FOLDER

The faces are the ORL set, by the Olivetti Research Laboratory.
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib import pyplot
from sklearn.neighbors import KNeighborsClassifier

import matfac as mf

orl = np.load(Path(sys.argv[1], "orl-faces/faces.npz"))
faces, people = orl["images"].reshape(400, -1) / 255, orl["person"]
is_test = np.arange(400) % 5 == 0

pca = mf.PCA(0.85).fit(faces[~is_test])
codes = pca.transform(faces)
classifier = KNeighborsClassifier(1).fit(codes[~is_test], people[~is_test])
print(f"components: {pca.n_components_}")
print(f"accuracy: {classifier.score(codes[is_test], people[is_test]):.3f}")

rows = {
    "eigenface": pca.components_[:8],
    "unseen face": faces[is_test][::10],
    "rebuilt": pca.inverse_transform(codes[is_test][::10]),
}
figure, axes = pyplot.subplots(3, 8, figsize=(9, 4.2), layout="constrained")
for line, (name, images) in zip(axes, rows.items(), strict=True):
    line[0].set_ylabel(name)
    for ax, image in zip(line, images, strict=True):
        ax.imshow(image.reshape(112, 92), cmap="gray")
        ax.set(xticks=[], yticks=[])
figure.savefig("eigenfaces.png")
mf.plot.scree(pca).savefig("scree.png")
mf.plot.projection(pca, faces[:80], people[:80]).savefig("projection.png")
