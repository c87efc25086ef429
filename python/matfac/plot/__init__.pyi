from .factors import basis_images as basis_images
from .factors import loss_curve as loss_curve
from .factors import topic_words as topic_words
from .rank import consensus_map as consensus_map
from .rank import rank_survey as rank_survey
from .spectral import projection as projection
from .spectral import scree as scree
from .spectral import sources as sources
