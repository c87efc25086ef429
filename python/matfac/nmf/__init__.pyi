from .estimator import NMF as NMF
from .function import non_negative_factorization as non_negative_factorization
from .rank import Consensus as Consensus
from .rank import RankSurvey as RankSurvey
from .rank import cluster_labels as cluster_labels
from .rank import consensus as consensus
from .rank import held_out_error as held_out_error
from .rank import survey_ranks as survey_ranks
