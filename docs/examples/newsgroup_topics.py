"""Find topics in newsgroup posts with NMF and pLSA. Usage: python newsgroup_topics.py DATA

The posts are the 20 Newsgroups set (Lang 1995).
"""

import sys
from pathlib import Path

import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import normalized_mutual_info_score as agreement

import matfac as mf
from matfac.nmf import cluster_labels

posts = pd.read_parquet(Path(sys.argv[1], "20newsgroups/posts.parquet"))
groups = ["comp.graphics", "rec.autos", "rec.sport.hockey", "sci.crypt", "soc.religion.christian"]
posts = posts[posts.group.isin(groups)]

vectorizer = TfidfVectorizer(min_df=5, max_df=0.2, stop_words="english")
model = mf.NMF(5)
W = model.fit_transform(vectorizer.fit_transform(posts.text))
print(f"NMF against the groups: {agreement(posts.group, cluster_labels(W, model.components_)):.3f}")
mf.plot.topic_words(model, vectorizer.get_feature_names_out()).savefig("topics.png")

plsa = mf.text.PLSA(5, min_df=5, max_df=0.2)
shares = plsa.fit_transform(posts.text)  # P(topic | document)
print(f"pLSA against the groups: {agreement(posts.group, shares.argmax(axis=1)):.3f}")
for words in plsa.topics(8):
    print(*words)
