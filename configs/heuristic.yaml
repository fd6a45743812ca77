# Written by `python -m zonewise.agents.training.tune_heuristic`.
featureVersion: 2
steps: 42334286
weights:
  rank zone_address_pressure: -1.435
  rank zone_vcpu: -1.269
  rank zone_cluster_vcpu: 0.747
  rank zone_headroom: -1.463
  rank zone_lacking: -0.003
  rank zone_crowding: -0.115
  rank zone_leading: 0.94
  rank zone_trailing: 0.012
  rank hints_at_stake: 2.407
  rank free_addresses: 0.623
  rank emptiest_in_zone: 1.837
  rank subnet_starved: -0.722
  rank spot: 0.646
  rank size: 1.397
  rank small: -0.605
  rank grain: 0.921
  rank zone_share: -1.052
  rank reach: -1.039
  rank memory_rich: -0.389
  rank cpu_rich: 0.419
  rank relief: -0.384
  rank capacity_premium: -9.543
  rank fit_premium: -0.555
  rank covered: 3.789
  rank uneven: -5.832
  rank spare: -3.536
  rank tilt: -2.911
  rank overfill: -2.269
  rank risk: -0.846
  rank trouble: -2.575
  rank address_cost: -2.836
  rank address_share: 0.047
  rank starves: -2.7
  rank fit_premium replace: -2.968
  rank size replace: -0.91
  rank spot replace: 0.294
  rank capacity_premium review: 0.68
  rank size review: 1.004
  rank zone_vcpu review: 1.692
  rank zone_lacking review: 1.203
  rank zone_headroom review: -1.659
  gate provision: 5.342
  gate starves provision: 0.23
  gate replace: -2.159
  gate best_saving replace: 1.074
  gate payback replace: 0.49
  gate quiet replace: 0.394
  gate replaced_premium replace: 1.566
  gate churn replace: -0.807
  gate trend replace: -0.687
  gate above_usual replace: 0.324
  gate headroom replace: 0.552
  gate capacity_premium replace: 0.113
  gate fit_premium replace: 1.306
  gate tilt replace: -0.019
  gate uneven replace: 0.054
  gate risk replace: -0.878
  gate starves replace: 0.382
  gate spot replace: 0.857
  gate review: -1.558
  gate headroom review: -0.937
  gate trend review: -0.012
  gate above_usual review: 0.792
  gate crowding review: -0.326
  gate volatility review: -0.764
  gate churn review: -0.08
  gate booting review: -0.086
  gate rolling review: 0.735
  gate renewal review: 0.103
  gate fleet_premium review: -0.394
  gate lost_traffic review: 1.895
  gate starved review: 0.429
  gate grace review: -0.076
  gate karpenter_rule review: -0.551
  gate imbalance_weight review: 0.596
  gate waiting_weight review: -0.394
  gate pods review: 0.364
  gate zone_headroom review: -0.244
  gate zone_lacking review: 0.769
  gate zone_vcpu review: -2.481
  gate zone_trailing review: -0.653
  gate hints_at_stake review: -0.706
  gate capacity_premium review: -0.043
  gate zone_share review: -0.619
  gate tilt review: -0.289
  move: 2.957
  move replaces: -0.985
  move merges: 0.238
  move crosses: -0.471
  move old_share: 0.08
  move settled: 1.221
  move load: -0.395
  move spilled: -1.527
  move starved_share: 3.095
  move stranding: -0.538
  move evicted: -2.279
  move evictions: -1.838
  move slow_drain: -0.46
  move saving: 8.271
  move room: 4.38
  move tightening: -3.067
  move shortfall: -4.393
  move replica_imbalance: -5.276
  move pool_imbalance: -4.698
  move unevenness: -0.465
  move skew: -2.008
  move thinning: 0.25
  move traffic: -1.801
  move hint_skew: -1.143
  move to_spot: 0.165
  move added_risk: -1.734
  move new_trouble: -0.273
  move new_addresses: -1.569
  move new_share: 1.288
  move restless: -1.315
  move short_lived: -0.787
  move trend: -1.571
  move above_usual: -0.078
  move below_peak: -0.079
  move churn: -0.207
  move volatility: -0.013
  move rolling: -0.891
  move booting: -0.061
  move headroom: 0.02
  move pods: -0.575
  move nodes: 0.146
  move waiting_weight: 0.098
  move imbalance_weight: -0.119
  move grace: 0.019
  move karpenter_rule: 0.051
  move history: 0.116
  move fleet_premium: 0.106
  move busy: 0.0
  move recent_waiting: -0.776
  move dearness: -0.365
