"""Split faces into parts with NMF, and fill in hidden pixels. Usage: python parts_of_faces.py DATA

The faces are the ORL set, by the Olivetti Research Laboratory.
"""

import sys
from pathlib import Path

import numpy as np

import matfac as mf

images = np.load(Path(sys.argv[1], "orl-faces/faces.npz"))["images"]
faces = images.reshape(400, -1).astype(np.float32) / 255
is_test = np.arange(400) % 10 == 0

model = mf.NMF(32, tol=1e-3).fit(faces[~is_test])
print(f"share of pixels that a part leaves out: {np.mean(model.components_ == 0):.3f}")
mf.plot.basis_images(model, (112, 92)).savefig("parts.png")
mf.plot.loss_curve(model).savefig("loss.png")

unseen = faces[is_test]
hidden = np.random.default_rng(0).random(unseen.shape) < 0.9
filled = model.inverse_transform(model.transform(unseen, mask=hidden))
for name, guess in {"the parts": filled, "the mean face": faces[~is_test].mean(axis=0)}.items():
    print(f"RMSE of {name} on hidden pixels: {np.sqrt(np.mean((guess - unseen)[hidden] ** 2)):.4f}")
