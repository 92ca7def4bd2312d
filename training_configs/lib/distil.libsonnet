// Added to any extractive student's config: it learns from a teacher's soft labels.
{
  teacher:: 'pretrained/reader.tar.gz',  // any extractive archive or Hugging Face model
  teacher_cache:: 'runs/soft_labels.jsonl',  // computed once; it can serve many students
  data_loader+: { teacher: { model: $.teacher, cache: $.teacher_cache } },
}
