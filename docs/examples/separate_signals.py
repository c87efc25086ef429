"""Separate mixed voices, and a foetal heartbeat. Usage: python separate_signals.py DATA_FOLDER

The voices are from the Free Spoken Digit Dataset, and the ECG from DaISy.
"""

import sys
from pathlib import Path

import numpy as np
from scipy.io import wavfile
from scipy.signal import find_peaks

import matfac as mf

folder = Path(sys.argv[1], "signals")

# Four people count to nine at once, into four microphones.
recordings = [
    np.concatenate([wavfile.read(path)[1] for path in sorted(folder.glob(f"*_{name}_*.wav"))])
    for name in ("george", "jackson", "nicolas", "theo")
]
length = min(map(len, recordings))
voices = np.column_stack([voice[:length] / voice.std() for voice in recordings])
microphones = voices @ np.random.default_rng(0).uniform(0.3, 1, (4, 4))

ica = mf.ICA()
matches = np.abs(np.corrcoef(voices.T, ica.fit_transform(microphones).T)[:4, 4:])
print(f"worst voice correlation: {matches.max(axis=1).min():.4f}")
mf.plot.sources(ica, microphones, rate=8000).savefig("voices.png")

# Eight electrodes on the mother, 2,500 samples at 250 Hz. Her heart drowns out the child's.
# The first column counts time at 500 Hz, which would make both pulses implausibly fast.
electrodes, rate = np.loadtxt(folder / "foetal_ecg.dat").reshape(-1, 9)[:, 1:], 250
ica = mf.ICA().fit(electrodes)
pulses = []
for source in ica.transform(electrodes).T:
    beats, _ = find_peaks(np.abs(source), height=2.5, distance=rate // 4)
    intervals = np.diff(beats) / rate
    if len(beats) > 5 and intervals.std() < 0.1 * intervals.mean():
        pulses.append(60 / intervals.mean())
print(f"mother's pulse: {min(pulses):.0f}")
print(f"child's pulse: {max(pulses):.0f}")
mf.plot.sources(ica, electrodes, rate=rate).savefig("ecg.png")
