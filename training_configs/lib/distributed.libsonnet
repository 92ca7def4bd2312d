// Add to any config: + (import 'lib/distributed.libsonnet')
{
  devices:: [-1, -1],  // one process for each: GPU numbers, or -1 for the CPU
  nodes:: 1,
  address:: '127.0.0.1',  // of the machine with --node-rank 0
  port:: 29500,

  distributed: {
    cuda_devices: $.devices,
    num_nodes: $.nodes,
    primary_address: $.address,
    primary_port: if $.nodes > 1 then $.port,
  },
}
