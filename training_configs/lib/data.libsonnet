local data(reader, train, dev) = {
  dataset_reader+: { type: reader },
  train_data_path: train,
  validation_data_path: dev,
};
local squad = 'https://rajpurkar.github.io/SQuAD-explorer/dataset/';

{
  sample: data('qa_squad', 'fixtures/squad/train.json', 'fixtures/squad/dev.json'),
  tab_sample: data('qa_tab', 'fixtures/tab/train.txt', 'fixtures/tab/dev.txt'),
  cloze_sample: data('qa_cnn_dailymail', 'fixtures/cloze/train.txt', 'fixtures/cloze/dev'),
  squad: data('qa_squad', squad + 'train-v1.1.json', squad + 'dev-v1.1.json'),
  squad2: data('qa_squad', squad + 'train-v2.0.json', squad + 'dev-v2.0.json') + { no_answer:: true },
  // The course's files, in a folder named homework.
  minitrain: data('qa_tab', 'homework/minitrain.txt', 'homework/minitrain.txt'),
  homework: data('qa_tab', 'homework/train.txt', 'homework/dev.txt'),
}
