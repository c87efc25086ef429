from .embeddings import WordEmbeddings as WordEmbeddings
from .lsa import LSA as LSA
from .plsa import PLSA as PLSA
