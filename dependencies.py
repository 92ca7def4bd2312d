"""What both installs need, declared once. `make pins` derives requirements.txt from this."""

# Reading documents. Each is imported only when a file of its kind is met.
CONVERTERS = [
    "docutils>=0.21",
    "mammoth>=1.11",  # from then on it can be told to open no other file
    "markdown-it-py>=3",
    "mdit-py-plugins>=0.4.1",
    "pypdfium2>=5",
    "PyYAML",
    "selectolax>=1",
]
# Answering with an exported archive: all that the slim install has, with SERVE.
LIGHT = [
    *CONVERTERS,
    "huggingface-hub",
    "jinja2",
    "joblib",  # it counts the cores that a container really has
    "more-itertools",
    "numpy",
    "onnxruntime",
    "PyStemmer",
    "regex",
    "tokenizers<1",  # as transformers has it: 1.0 encodes through another class
    "tqdm",
]
SERVE = ["fastapi", "fastapi-offline", "httptools", "uvicorn"]
# For models that read whole words, such as BiDAF, or the homework's pieces.
WORDS = ["spacy", "subword-nmt"]

# For questions about an image, and of a database.
TASKS = ["pillow>=10", "sqlglot>=28"]

# The training half. Python 3.10 can satisfy AllenNLP's own caps (torch 1.12), given two that it
# forgot.
CLASSIC = [
    "allennlp==2.10.1",
    "allennlp-models==2.10.1",
    "numpy<2",
    "setuptools<81",
    "spacy>=3.3",  # or pip, on any conflict, tries to compile each older one
]
CLASSIC_SERVE = ["fastapi<0.104"]  # the last that suits spaCy 3.3's typing-extensions

# On 3.11+ no release meets those caps. AllenNLP is then installed with --no-deps, and these
# are the packages that it imports, in versions that it runs on.
CURRENT = [
    "base58",
    "cached-path>=1.8",
    "conllu",
    "dill",
    "fairscale==0.4.6",
    "ftfy",
    "h5py",
    "huggingface-hub<1",  # AllenNLP imports HfFolder
    "jsonnet",
    "lmdb",
    "nltk",
    "onnx",
    "py-rouge",
    "pytest",  # the allennlp command imports its own test helpers
    "scikit-learn",
    "scipy",
    "sentencepiece",
    "setuptools<81",  # py-rouge imports pkg_resources
    "spacy>=3.8,<4",
    "tensorboardX",
    "termcolor",
    "torch>=2.9,<=2.14.1",  # fairscale calls torch.jit.script, which later releases drop
    "torchvision<=0.29.1",
    "transformers==4.49.0",  # AllenNLP subclasses transformers.AdamW
    "wandb",
    "word2number",
]

REGISTERING = ["wrapt"]  # it tells us when AllenNLP is imported

TOOLS = ["hypothesis", "import-linter", "matplotlib", "mypy", "playwright", "pytest-xdist", "ruff"]
