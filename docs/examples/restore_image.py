"""Denoise a photograph with PCA, and inpaint it with SoftImpute. Usage: python restore_image.py

The photograph is scikit-learn's china.jpg, by danielbuechele (CC BY 2.0).
"""

import numpy as np
from matplotlib import pyplot
from sklearn.datasets import load_sample_image
from sklearn.feature_extraction.image import extract_patches_2d, reconstruct_from_patches_2d

import matfac as mf

random = np.random.default_rng(0)
clean = load_sample_image("china.jpg").mean(axis=2)[:426].reshape(213, 2, 320, 2).mean((1, 3)) / 255
noisy = clean + 0.15 * random.standard_normal(clean.shape)
gappy = np.where(random.random(clean.shape) < 0.4, np.nan, clean)

# Small patches of a photograph lie near a few directions, while noise spreads over all of them.
patches = extract_patches_2d(noisy, (6, 6))
pca = mf.PCA(5)
smooth = pca.inverse_transform(pca.fit_transform(patches.reshape(-1, 36)))
denoised = reconstruct_from_patches_2d(smooth.reshape(patches.shape), clean.shape)

inpainted = mf.SoftImpute().fit_transform(gappy)

pictures = {"noisy": noisy, "denoised": denoised, "gappy": gappy, "inpainted": inpainted}
figure, axes = pyplot.subplots(2, 2, figsize=(9, 6.4), layout="constrained")
for ax, (name, picture) in zip(axes.flat, pictures.items(), strict=True):
    error = np.nan_to_num(picture, nan=np.nanmean(picture)) - clean
    print(f"{name} PSNR: {-10 * np.log10(np.mean(error**2)):.1f}")
    ax.imshow(picture, cmap="gray", vmin=0, vmax=1)
    ax.set(title=name, xticks=[], yticks=[])
figure.savefig("restored.png")
