# Written by `python -m zonewise.agents.training.tune_heuristic`.
featureVersion: 2
generations: 80
weights:
  rank zone_address_pressure: -1.314
  rank zone_vcpu: -2.581
  rank zone_cluster_vcpu: 0.08
  rank zone_headroom: -0.909
  rank zone_lacking: 0.454
  rank zone_crowding: -1.27
  rank zone_leading: 0.01
  rank zone_trailing: 0.367
  rank hints_at_stake: -0.746
  rank free_addresses: 0.47
  rank emptiest_in_zone: 1.573
  rank subnet_starved: -0.724
  rank spot: 1.215
  rank size: 0.566
  rank small: -0.746
  rank grain: 0.464
  rank zone_share: -0.87
  rank reach: -1.057
  rank memory_rich: -0.635
  rank cpu_rich: 0.34
  rank relief: 0.049
  rank capacity_premium: -6.759
  rank fit_premium: -0.174
  rank covered: 1.669
  rank uneven: -2.857
  rank spare: -2.34
  rank tilt: -3.029
  rank overfill: -1.484
  rank risk: -0.361
  rank trouble: -1.332
  rank address_cost: -2.855
  rank address_share: -0.126
  rank starves: -3.235
  rank fit_premium replace: -3.189
  rank size replace: -0.272
  rank spot replace: 0.195
  rank capacity_premium review: 0.191
  rank size review: 0.346
  rank zone_vcpu review: 1.005
  rank zone_lacking review: 1.42
  rank zone_headroom review: -1.014
  gate provision: 5.196
  gate starves provision: 0.362
  gate replace: -1.96
  gate best_saving replace: 1.126
  gate payback replace: 0.386
  gate quiet replace: 0.473
  gate replaced_premium replace: 1.484
  gate churn replace: -0.714
  gate trend replace: -0.442
  gate above_usual replace: 0.275
  gate headroom replace: 0.488
  gate capacity_premium replace: 0.583
  gate fit_premium replace: 1.43
  gate tilt replace: 0.393
  gate uneven replace: -0.195
  gate risk replace: -0.987
  gate starves replace: 0.223
  gate spot replace: 0.586
  gate review: -1.413
  gate headroom review: -0.736
  gate trend review: 0.073
  gate above_usual review: 0.774
  gate crowding review: -0.493
  gate volatility review: -0.608
  gate churn review: 0.148
  gate booting review: 0.076
  gate rolling review: 1.134
  gate fleet_premium review: 0.032
  gate lost_traffic review: 2.237
  gate starved review: 0.312
  gate grace review: 0.209
  gate karpenter_rule review: -0.463
  gate imbalance_weight review: 0.926
  gate waiting_weight review: -0.242
  gate pods review: 0.73
  gate zone_headroom review: -0.242
  gate zone_lacking review: 1.438
  gate zone_vcpu review: -2.622
  gate zone_trailing review: -0.375
  gate hints_at_stake review: -0.947
  gate capacity_premium review: -0.361
  gate zone_share review: -0.415
  gate tilt review: -0.586
