// Score functions between a state s and each h. Each is global; `local_to` makes one local.
{
  cosine: { type: 'cosine' },
  dot: { type: 'dot_product' },
  scaled_dot: { type: 'scaled_dot_product' },
  additive: { type: 'additive' },
  general: { type: 'bilinear' },
  location: { type: 'qa_location' },

  local_to(radius, attention):: { type: 'qa_local', radius: radius, attention: attention },
}
