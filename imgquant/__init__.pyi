from . import plot as plot
from .cluster.choosing import Sweep as Sweep
from .cluster.choosing import sweep_k as sweep_k
from .cluster.distances import pairwise_distances as pairwise_distances
from .cluster.distances import point_set_distances as point_set_distances
from .cluster.distances import set_distance as set_distance
from .cluster.kmeans import Clustering as Clustering
from .cluster.kmeans import Step as Step
from .cluster.kmeans import kmeans as kmeans
from .cluster.kmeans import kmeans_steps as kmeans_steps
from .codec.compress import Compressed as Compressed
from .codec.compress import compress as compress
from .codec.decompress import Info as Info
from .codec.decompress import decompress as decompress
from .codec.decompress import info as info
from .errors import ImgquantError as ImgquantError
from .imagefile.read import read_frames as read_frames
from .imagefile.read import read_image as read_image
from .segmentation.palette import Palette as Palette
from .segmentation.palettefile import read_palette as read_palette
from .segmentation.palettefile import save_palette as save_palette
from .segmentation.result import Segmentation as Segmentation
from .segmentation.segment import fit_palette as fit_palette
from .segmentation.segment import segment as segment
from .segmentation.settings import Options as Options
from .segmentation.table import save_table as save_table

__version__: str
