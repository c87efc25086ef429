from .embeddings import WordEmbeddings as WordEmbeddings
from .files import read_documents as read_documents
from .lsa import LSA as LSA
from .nmf import TopicNMF as TopicNMF
from .plsa import PLSA as PLSA
