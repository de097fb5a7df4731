# Made by `make references`.
openapi: 3.1.0
info: {title: gpusight, version: '1'}
servers:
- {url: /api/v1}
security:
- {}
- token: []
- munge: []
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
    munge: {type: http, scheme: munge}
  responses:
    error:
      description: The cause and the fix
      content:
        application/json:
          schema:
            type: object
            properties:
              error: {type: string}
paths:
  /cluster:
    get:
      summary: Totals for the fleet
      parameters:
      - name: cluster
        in: query
        description: Only this cluster's
        schema: {type: string}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  config_id:
                    type: [string, 'null']
                  gpus_read:
                    type: [number, 'null']
                  findings:
                    type: [number, 'null']
                  sources_failing:
                    type: [number, 'null']
                  quotas:
                    type: [number, 'null']
                  has_slurm: {type: boolean}
                  nodes:
                    type: object
                    properties:
                      total:
                        type: [number, 'null']
                      up:
                        type: [number, 'null']
                      allocated:
                        type: [number, 'null']
                      unhealthy:
                        type: [number, 'null']
                  gpus:
                    type: object
                    properties:
                      total:
                        type: [number, 'null']
                      allocated:
                        type: [number, 'null']
                      unknown:
                        type: [number, 'null']
                      busy:
                        type: [number, 'null']
                      idle:
                        type: [number, 'null']
                      unavailable:
                        type: [number, 'null']
                      free:
                        type: [number, 'null']
                      sick:
                        type: [number, 'null']
                  memory_total_bytes:
                    type: [number, 'null']
                  memory_allocated_bytes:
                    type: [number, 'null']
                  memory_used_bytes:
                    type: [number, 'null']
                  utilization:
                    type: [number, 'null']
                  power_watts:
                    type: [number, 'null']
                  workloads:
                    type: object
                    properties:
                      pending:
                        type: [number, 'null']
                      running:
                        type: [number, 'null']
                      succeeded:
                        type: [number, 'null']
                      failed:
                        type: [number, 'null']
                      cancelled:
                        type: [number, 'null']
                      ended:
                        type: [number, 'null']
                      suspended:
                        type: [number, 'null']
                  demo: {type: boolean}
                  currency:
                    type: [string, 'null']
                  store_error:
                    type: [string, 'null']
                  findings_unanswered:
                    type: [number, 'null']
                  schedulers:
                    type: array
                    items:
                      type: object
                      properties:
                        kind:
                          type: [string, 'null']
                        name:
                          type: [string, 'null']
                        has_partitions: {type: boolean}
                        stale: {type: boolean}
                        last_seen_at:
                          type: [number, 'null']
                        error:
                          type: [string, 'null']
                  prices_error:
                    type: [string, 'null']
                  clusters:
                    type: array
                    items:
                      type: [string, 'null']
                  coverage:
                    type: object
                    properties:
                      known:
                        type: [number, 'null']
                      read:
                        type: [number, 'null']
                      missed:
                        type: [number, 'null']
                      held:
                        type: [number, 'null']
                      owned:
                        type: [number, 'null']
                  incidents_unanswered:
                    type: [number, 'null']
                  services:
                    type: [number, 'null']
        default: {$ref: '#/components/responses/error'}
  /nodes:
    get:
      summary: Machines
      parameters:
      - name: limit
        in: query
        description: How many items; 1,000 unless given. A CSV with no limit or offset has all
        schema: {type: string}
      - name: offset
        in: query
        description: How many to skip
        schema: {type: string}
      - name: sort
        in: query
        description: A field, with - before it for descending
        schema: {type: string}
      - name: fields
        in: query
        description: Only these fields, parted by commas
        schema: {type: string}
      - name: format
        in: query
        description: json, or csv for a spreadsheet
        schema: {type: string}
      - name: q
        in: query
        description: Only items that mention this text. Any field is a filter too, also with .min, .like or .has
        schema: {type: string}
      - name: search
        in: query
        description: Only items with this in their name or number, the nearest first
        schema: {type: string}
      - name: values
        in: query
        description: In place of the items, each value of this field and its count
        schema: {type: string}
      - name: source
        in: query
        description: Only those that the source of this name tells of
        schema: {type: string}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  items:
                    type: array
                    items:
                      type: object
                      properties:
                        name:
                          type: [string, 'null']
                        address:
                          type: [string, 'null']
                        role:
                          type: [string, 'null']
                        model:
                          type: [string, 'null']
                        gpu_memory_bytes:
                          type: [number, 'null']
                        status:
                          type: [string, 'null']
                        healthy:
                          type: [boolean, 'null']
                        unwatched: {type: boolean}
                        gpu_mode:
                          type: [string, 'null']
                        gpus:
                          type: [number, 'null']
                        gpus_allocated:
                          type: [number, 'null']
                        gpus_free:
                          type: [number, 'null']
                        memory_total_bytes:
                          type: [number, 'null']
                        memory_allocated_bytes:
                          type: [number, 'null']
                        memory_used_bytes:
                          type: [number, 'null']
                        utilization:
                          type: [number, 'null']
                        power_watts:
                          type: [number, 'null']
                        scheduler_state:
                          type: [string, 'null']
                        reason:
                          type: [string, 'null']
                        partitions:
                          type: array
                          items:
                            type: [string, 'null']
                        cpus_total:
                          type: [number, 'null']
                        cpus_allocated:
                          type: [number, 'null']
                        host_memory_allocated_bytes:
                          type: [number, 'null']
                        instance_id:
                          type: [string, 'null']
                        instance_type:
                          type: [string, 'null']
                        zone:
                          type: [string, 'null']
                        instance_name:
                          type: [string, 'null']
                        unchecked:
                          type: array
                          items:
                            type: [string, 'null']
                        error:
                          type: [string, 'null']
                        cpus:
                          type: [number, 'null']
                        cpu_utilization:
                          type: [number, 'null']
                        load1:
                          type: [number, 'null']
                        host_memory_total_bytes:
                          type: [number, 'null']
                        host_memory_used_bytes:
                          type: [number, 'null']
                        disk_reads_per_second:
                          type: [number, 'null']
                        disk_writes_per_second:
                          type: [number, 'null']
                        disk_read_bytes_per_second:
                          type: [number, 'null']
                        disk_written_bytes_per_second:
                          type: [number, 'null']
                        filesystem_utilization:
                          type: [number, 'null']
                        network_rx_bytes_per_second:
                          type: [number, 'null']
                        network_tx_bytes_per_second:
                          type: [number, 'null']
                        fabric_rx_bytes_per_second:
                          type: [number, 'null']
                        fabric_tx_bytes_per_second:
                          type: [number, 'null']
                        id:
                          type: [string, 'null']
                        cluster:
                          type: [string, 'null']
                        maintenance:
                          type: [string, 'null']
                        gpus_busy:
                          type: [number, 'null']
                        gpus_idle:
                          type: [number, 'null']
                        gpus_unavailable:
                          type: [number, 'null']
                        gpus_unknown:
                          type: [number, 'null']
                        gpus_given:
                          type: [number, 'null']
                        gpus_found:
                          type: [number, 'null']
                        not_understood:
                          type: array
                          items:
                            type: [string, 'null']
                        closed: {type: boolean}
                        gpus_sick:
                          type: [number, 'null']
                        fault:
                          type: [string, 'null']
                        places:
                          type: array
                          items:
                            type: [string, 'null']
                  total:
                    type: [number, 'null']
                  demo: {type: boolean}
        default: {$ref: '#/components/responses/error'}
  /gpus:
    get:
      summary: Devices and MIG slices
      parameters:
      - name: limit
        in: query
        description: How many items; 1,000 unless given. A CSV with no limit or offset has all
        schema: {type: string}
      - name: offset
        in: query
        description: How many to skip
        schema: {type: string}
      - name: sort
        in: query
        description: A field, with - before it for descending
        schema: {type: string}
      - name: fields
        in: query
        description: Only these fields, parted by commas
        schema: {type: string}
      - name: format
        in: query
        description: json, or csv for a spreadsheet
        schema: {type: string}
      - name: q
        in: query
        description: Only items that mention this text. Any field is a filter too, also with .min, .like or .has
        schema: {type: string}
      - name: search
        in: query
        description: Only items with this in their name or number, the nearest first
        schema: {type: string}
      - name: values
        in: query
        description: In place of the items, each value of this field and its count
        schema: {type: string}
      - name: by
        in: query
        description: device, for each device once, as `cluster` counts them
        schema: {type: string}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  items:
                    type: array
                    items:
                      type: object
                      properties:
                        uuid:
                          type: [string, 'null']
                        node:
                          type: [string, 'null']
                        index:
                          type: [number, 'null']
                        vendor:
                          type: [string, 'null']
                        model:
                          type: [string, 'null']
                        pci_bus_id:
                          type: [string, 'null']
                        serial:
                          type: [string, 'null']
                        driver_version:
                          type: [string, 'null']
                        mig_profile:
                          type: [string, 'null']
                        gpu_instance_id:
                          type: [number, 'null']
                        mig_uuid:
                          type: [string, 'null']
                        state:
                          type: [string, 'null']
                        fault:
                          type: [string, 'null']
                        workloads:
                          type: array
                          items:
                            type: [string, 'null']
                        holders:
                          type: array
                          items:
                            type: [string, 'null']
                        utilization:
                          type: [number, 'null']
                        memory_utilization:
                          type: [number, 'null']
                        encoder_utilization:
                          type: [number, 'null']
                        decoder_utilization:
                          type: [number, 'null']
                        memory_used_bytes:
                          type: [number, 'null']
                        memory_free_bytes:
                          type: [number, 'null']
                        memory_reserved_bytes:
                          type: [number, 'null']
                        memory_total_bytes:
                          type: [number, 'null']
                        temperature_celsius:
                          type: [number, 'null']
                        memory_temperature_celsius:
                          type: [number, 'null']
                        power_watts:
                          type: [number, 'null']
                        power_limit_watts:
                          type: [number, 'null']
                        enforced_power_limit_watts:
                          type: [number, 'null']
                        energy_joules:
                          type: [number, 'null']
                        sm_clock_hertz:
                          type: [number, 'null']
                        memory_clock_hertz:
                          type: [number, 'null']
                        performance_state:
                          type: [number, 'null']
                        fan_speed:
                          type: [number, 'null']
                        throttle_reasons:
                          type: [number, 'null']
                        power_throttle_seconds:
                          type: [number, 'null']
                        thermal_throttle_seconds:
                          type: [number, 'null']
                        sync_boost_throttle_seconds:
                          type: [number, 'null']
                        board_throttle_seconds:
                          type: [number, 'null']
                        low_use_throttle_seconds:
                          type: [number, 'null']
                        reliability_throttle_seconds:
                          type: [number, 'null']
                        xid:
                          type: [number, 'null']
                        xid_events:
                          type: [number, 'null']
                        ecc_corrected_errors:
                          type: [number, 'null']
                        ecc_uncorrected_errors:
                          type: [number, 'null']
                        ecc_corrected_lifetime_errors:
                          type: [number, 'null']
                        ecc_uncorrected_lifetime_errors:
                          type: [number, 'null']
                        retired_pages_single_bit:
                          type: [number, 'null']
                        retired_pages_double_bit:
                          type: [number, 'null']
                        retired_pages_pending:
                          type: [number, 'null']
                        remapped_rows_correctable:
                          type: [number, 'null']
                        remapped_rows_uncorrectable:
                          type: [number, 'null']
                        row_remap_pending:
                          type: [number, 'null']
                        row_remap_failed:
                          type: [number, 'null']
                        pcie_generation:
                          type: [number, 'null']
                        pcie_max_generation:
                          type: [number, 'null']
                        pcie_width:
                          type: [number, 'null']
                        pcie_max_width:
                          type: [number, 'null']
                        pcie_replays:
                          type: [number, 'null']
                        pcie_tx_bytes_per_second:
                          type: [number, 'null']
                        pcie_rx_bytes_per_second:
                          type: [number, 'null']
                        pcie_tx_sampled_bytes_per_second:
                          type: [number, 'null']
                        pcie_rx_sampled_bytes_per_second:
                          type: [number, 'null']
                        nvlinks_active:
                          type: [number, 'null']
                        nvlinks_inactive:
                          type: [number, 'null']
                        nvlink_bytes_per_second:
                          type: [number, 'null']
                        nvlink_tx_bytes_per_second:
                          type: [number, 'null']
                        nvlink_rx_bytes_per_second:
                          type: [number, 'null']
                        nvlink_flit_errors:
                          type: [number, 'null']
                        nvlink_data_errors:
                          type: [number, 'null']
                        nvlink_replays:
                          type: [number, 'null']
                        nvlink_recoveries:
                          type: [number, 'null']
                        nvlink_recoveries_succeeded:
                          type: [number, 'null']
                        nvlink_recoveries_failed:
                          type: [number, 'null']
                        nvlink_recovery_events:
                          type: [number, 'null']
                        engine_activity:
                          type: [number, 'null']
                        sm_activity:
                          type: [number, 'null']
                        sm_occupancy:
                          type: [number, 'null']
                        tensor_activity:
                          type: [number, 'null']
                        dram_activity:
                          type: [number, 'null']
                        fp64_activity:
                          type: [number, 'null']
                        fp32_activity:
                          type: [number, 'null']
                        fp16_activity:
                          type: [number, 'null']
                        vgpu_licensed:
                          type: [number, 'null']
                        ecc_enabled:
                          type: [number, 'null']
                        recovery_action:
                          type: [number, 'null']
                        reset_required:
                          type: [number, 'null']
                        reset_recommended:
                          type: [number, 'null']
                        sram_threshold_exceeded:
                          type: [number, 'null']
                        memory_unrepairable:
                          type: [number, 'null']
                        repair_pending:
                          type: [number, 'null']
                        fabric_state:
                          type: [number, 'null']
                        fabric_mode:
                          type: [number, 'null']
                        fabric_health:
                          type: [number, 'null']
                        fabric_health_mask:
                          type: [number, 'null']
                        fatal_sxid:
                          type: [number, 'null']
                        nonfatal_sxid:
                          type: [number, 'null']
                        thermal_throttle:
                          type: [number, 'null']
                        retired_pages:
                          type: [number, 'null']
                        pcie_errors:
                          type: [number, 'null']
                        xgmi_errors:
                          type: [number, 'null']
                        resets:
                          type: [number, 'null']
                        reported_healthy:
                          type: [number, 'null']
                        ecc_deferred_errors:
                          type: [number, 'null']
                        throttle_samples:
                          type: [number, 'null']
                        power_limited_samples:
                          type: [number, 'null']
                        socket_hot_samples:
                          type: [number, 'null']
                        memory_hot_samples:
                          type: [number, 'null']
                        regulator_hot_samples:
                          type: [number, 'null']
                        processor_hot_samples:
                          type: [number, 'null']
                        vbios:
                          type: [string, 'null']
                        clique:
                          type: [string, 'null']
                        cluster:
                          type: [string, 'null']
                        healthy:
                          type: [boolean, 'null']
                        node_fault:
                          type: [string, 'null']
                  total:
                    type: [number, 'null']
                  demo: {type: boolean}
        default: {$ref: '#/components/responses/error'}
  /processes:
    get:
      summary: Processes on GPUs
      parameters:
      - name: limit
        in: query
        description: How many items; 1,000 unless given. A CSV with no limit or offset has all
        schema: {type: string}
      - name: offset
        in: query
        description: How many to skip
        schema: {type: string}
      - name: sort
        in: query
        description: A field, with - before it for descending
        schema: {type: string}
      - name: fields
        in: query
        description: Only these fields, parted by commas
        schema: {type: string}
      - name: format
        in: query
        description: json, or csv for a spreadsheet
        schema: {type: string}
      - name: q
        in: query
        description: Only items that mention this text. Any field is a filter too, also with .min, .like or .has
        schema: {type: string}
      - name: search
        in: query
        description: Only items with this in their name or number, the nearest first
        schema: {type: string}
      - name: values
        in: query
        description: In place of the items, each value of this field and its count
        schema: {type: string}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  items:
                    type: array
                    items:
                      type: object
                      properties:
                        node:
                          type: [string, 'null']
                        pid:
                          type: [number, 'null']
                        name:
                          type: [string, 'null']
                        user:
                          type: [string, 'null']
                        gpu:
                          type: [string, 'null']
                        gpu_index:
                          type: [number, 'null']
                        gpu_instance_id:
                          type: [number, 'null']
                        memory_used_bytes:
                          type: [number, 'null']
                        utilization:
                          type: [number, 'null']
                        workload:
                          type: [string, 'null']
                        genv_environment:
                          type: [string, 'null']
                        cluster:
                          type: [string, 'null']
                  total:
                    type: [number, 'null']
                  demo: {type: boolean}
        default: {$ref: '#/components/responses/error'}
  /workloads:
    get:
      summary: What holds GPUs; with a period, those of the past too
      parameters:
      - name: limit
        in: query
        description: How many items; 1,000 unless given. A CSV with no limit or offset has all
        schema: {type: string}
      - name: offset
        in: query
        description: How many to skip
        schema: {type: string}
      - name: sort
        in: query
        description: A field, with - before it for descending
        schema: {type: string}
      - name: fields
        in: query
        description: Only these fields, parted by commas
        schema: {type: string}
      - name: format
        in: query
        description: json, or csv for a spreadsheet
        schema: {type: string}
      - name: q
        in: query
        description: Only items that mention this text. Any field is a filter too, also with .min, .like or .has
        schema: {type: string}
      - name: search
        in: query
        description: Only items with this in their name or number, the nearest first
        schema: {type: string}
      - name: values
        in: query
        description: In place of the items, each value of this field and its count
        schema: {type: string}
      - name: from
        in: query
        description: The start, in Unix seconds or as a date
        schema: {type: string}
      - name: to
        in: query
        description: The end; now unless given
        schema: {type: string}
      - name: since
        in: query
        description: The start, as in 7d
        schema: {type: string}
      - name: month
        in: query
        description: 'In place of those: 2026-03, this or last, in the hub''s time zone'
        schema: {type: string}
      - name: gpu
        in: query
        description: Only those that held the GPU of this UUID
        schema: {type: string}
      - name: pod
        in: query
        description: Only present work with a pod that has this in its name
        schema: {type: string}
      - name: fold
        in: query
        description: true, for one item for the tasks of each Slurm array
        schema: {type: string}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  items:
                    type: array
                    items:
                      type: object
                      properties:
                        id:
                          type: [string, 'null']
                        scheduler:
                          type: [string, 'null']
                        name:
                          type: [string, 'null']
                        type:
                          type: [string, 'null']
                        user:
                          type: [string, 'null']
                        group:
                          type: [string, 'null']
                        state:
                          type: [string, 'null']
                        stale: {type: boolean}
                        gpus_requested:
                          type: [number, 'null']
                        gpus_allocated:
                          type: [number, 'null']
                        gpu_share:
                          type: [number, 'null']
                        memory_requested_bytes:
                          type: [number, 'null']
                        memory_used_bytes:
                          type: [number, 'null']
                        utilization:
                          type: [number, 'null']
                        cpu_cores:
                          type: [number, 'null']
                        host_memory_bytes:
                          type: [number, 'null']
                        nodes:
                          type: array
                          items:
                            type: [string, 'null']
                        started_at:
                          type: [number, 'null']
                        ended_at:
                          type: [number, 'null']
                        submitted_at:
                          type: [number, 'null']
                        time_limit_seconds:
                          type: [number, 'null']
                        namespace:
                          type: [string, 'null']
                        partition:
                          type: [string, 'null']
                        qos:
                          type: [string, 'null']
                        alias:
                          type: [string, 'null']
                        scheduler_state:
                          type: [string, 'null']
                        reason:
                          type: [string, 'null']
                        peak_memory_bytes:
                          type: [number, 'null']
                        gpu_memory_bytes:
                          type: [number, 'null']
                        most_gpus:
                          type: [number, 'null']
                        mean_utilization:
                          type: [number, 'null']
                        gpu_seconds:
                          type: [number, 'null']
                        busy_gpu_seconds:
                          type: [number, 'null']
                        idle_gpu_seconds:
                          type: [number, 'null']
                        unobserved_gpu_seconds:
                          type: [number, 'null']
                        energy_joules:
                          type: [number, 'null']
                        cost:
                          type: [number, 'null']
                        idle_cost:
                          type: [number, 'null']
                        wait_seconds:
                          type: [number, 'null']
                        duration_seconds:
                          type: [number, 'null']
                        job_number:
                          type: [string, 'null']
                        mean_sm_activity:
                          type: [number, 'null']
                        mean_tensor_activity:
                          type: [number, 'null']
                        mean_memory_activity:
                          type: [number, 'null']
                        unpriced_gpu_seconds:
                          type: [number, 'null']
                        gpu_wait_seconds:
                          type: [number, 'null']
                        cause:
                          type: [string, 'null']
                        outcome:
                          type: object
                          properties:
                            cause:
                              type: [string, 'null']
                            summary:
                              type: [string, 'null']
                            findings:
                              type: array
                              items:
                                type: [string, 'null']
                            lost_gpu_seconds:
                              type: [number, 'null']
                            node:
                              type: [string, 'null']
                            place:
                              type: [string, 'null']
                            requeued: {type: boolean}
                        cluster:
                          type: [string, 'null']
                        lingering: {type: boolean}
                        sweep:
                          type: [string, 'null']
                        tasks:
                          type: [object, 'null']
                        mean_busiest_thread:
                          type: [number, 'null']
                        mean_io_stall:
                          type: [number, 'null']
                        mean_cpu_stall:
                          type: [number, 'null']
                        waiting: {type: boolean}
                  total:
                    type: [number, 'null']
                  currency:
                    type: [string, 'null']
                  demo: {type: boolean}
        default: {$ref: '#/components/responses/error'}
  /workloads/{id}:
    get:
      summary: One workload's report card
      parameters:
      - name: id
        in: path
        required: true
        schema: {type: string}
      - name: at
        in: query
        description: The run that had begun by this time, in Unix seconds
        schema: {type: string}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  id:
                    type: [string, 'null']
                  scheduler:
                    type: [string, 'null']
                  name:
                    type: [string, 'null']
                  type:
                    type: [string, 'null']
                  user:
                    type: [string, 'null']
                  group:
                    type: [string, 'null']
                  state:
                    type: [string, 'null']
                  stale: {type: boolean}
                  gpus_requested:
                    type: [number, 'null']
                  gpus_allocated:
                    type: [number, 'null']
                  gpu_share:
                    type: [number, 'null']
                  memory_requested_bytes:
                    type: [number, 'null']
                  memory_used_bytes:
                    type: [number, 'null']
                  utilization:
                    type: [number, 'null']
                  cpu_cores:
                    type: [number, 'null']
                  host_memory_bytes:
                    type: [number, 'null']
                  nodes:
                    type: array
                    items:
                      type: [string, 'null']
                  started_at:
                    type: [number, 'null']
                  ended_at:
                    type: [number, 'null']
                  submitted_at:
                    type: [number, 'null']
                  time_limit_seconds:
                    type: [number, 'null']
                  namespace:
                    type: [string, 'null']
                  partition:
                    type: [string, 'null']
                  qos:
                    type: [string, 'null']
                  alias:
                    type: [string, 'null']
                  scheduler_state:
                    type: [string, 'null']
                  reason:
                    type: [string, 'null']
                  peak_memory_bytes:
                    type: [number, 'null']
                  gpu_memory_bytes:
                    type: [number, 'null']
                  most_gpus:
                    type: [number, 'null']
                  mean_utilization:
                    type: [number, 'null']
                  gpu_seconds:
                    type: [number, 'null']
                  busy_gpu_seconds:
                    type: [number, 'null']
                  idle_gpu_seconds:
                    type: [number, 'null']
                  unobserved_gpu_seconds:
                    type: [number, 'null']
                  energy_joules:
                    type: [number, 'null']
                  cost:
                    type: [number, 'null']
                  idle_cost:
                    type: [number, 'null']
                  wait_seconds:
                    type: [number, 'null']
                  duration_seconds:
                    type: [number, 'null']
                  job_number:
                    type: [string, 'null']
                  mean_sm_activity:
                    type: [number, 'null']
                  mean_tensor_activity:
                    type: [number, 'null']
                  mean_memory_activity:
                    type: [number, 'null']
                  unpriced_gpu_seconds:
                    type: [number, 'null']
                  gpu_wait_seconds:
                    type: [number, 'null']
                  cause:
                    type: [string, 'null']
                  outcome:
                    type: [number, 'null']
                  cluster:
                    type: [string, 'null']
                  lingering: {type: boolean}
                  sweep:
                    type: [string, 'null']
                  tasks:
                    type: [object, 'null']
                  mean_busiest_thread:
                    type: [number, 'null']
                  mean_io_stall:
                    type: [number, 'null']
                  mean_cpu_stall:
                    type: [number, 'null']
                  waiting: {type: boolean}
                  comparison:
                    type: [string, 'null']
                  instances:
                    type: array
                    items:
                      type: object
                      properties:
                        name:
                          type: [string, 'null']
                        node:
                          type: [string, 'null']
                        gpus:
                          type: array
                          items:
                            type: [string, 'null']
                        state:
                          type: [string, 'null']
                        memory_used_bytes:
                          type: [number, 'null']
                        utilization:
                          type: [number, 'null']
                        mean_utilization:
                          type: [number, 'null']
                        peak_memory_bytes:
                          type: [number, 'null']
                        gpus_requested:
                          type: [number, 'null']
                        gpus_allocated:
                          type: [number, 'null']
                  idle_share:
                    type: [number, 'null']
                  currency:
                    type: [string, 'null']
                  verdict:
                    type: [string, 'null']
                  demo: {type: boolean}
                  runs:
                    type: array
                    items: {type: object}
                  place:
                    type: [string, 'null']
                  place_nodes:
                    type: [number, 'null']
                  outliers:
                    type: array
                    items:
                      type: object
                      properties:
                        node:
                          type: [string, 'null']
                        index:
                          type: [number, 'null']
                        gpu:
                          type: [string, 'null']
                        metric:
                          type: [string, 'null']
                        value:
                          type: [number, 'null']
                        peers_value:
                          type: [number, 'null']
                        seconds:
                          type: [number, 'null']
                  outlier_count:
                    type: [number, 'null']
                  serves: {type: boolean}
                  limit:
                    type: [string, 'null']
                  limit_share:
                    type: [number, 'null']
                  limit_summary:
                    type: [string, 'null']
                  mean_nvlink_bytes_per_second:
                    type: [number, 'null']
                  mean_pcie_bytes_per_second:
                    type: [number, 'null']
        default: {$ref: '#/components/responses/error'}
  /sweeps/{id}:
    get:
      summary: 'A Slurm array or an indexed Job: its tasks, its failures and its cost'
      parameters:
      - name: id
        in: path
        required: true
        schema: {type: string}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  id:
                    type: [string, 'null']
                  scheduler:
                    type: [string, 'null']
                  name:
                    type: [string, 'null']
                  user:
                    type: [string, 'null']
                  group:
                    type: [string, 'null']
                  cluster:
                    type: [string, 'null']
                  state:
                    type: [string, 'null']
                  stale: {type: boolean}
                  submitted_at:
                    type: [number, 'null']
                  started_at:
                    type: [number, 'null']
                  ended_at:
                    type: [number, 'null']
                  duration_seconds:
                    type: [number, 'null']
                  mean_utilization:
                    type: [number, 'null']
                  unpriced_gpu_seconds:
                    type: [number, 'null']
                  gpu_seconds:
                    type: [number, 'null']
                  busy_gpu_seconds:
                    type: [number, 'null']
                  idle_gpu_seconds:
                    type: [number, 'null']
                  unobserved_gpu_seconds:
                    type: [number, 'null']
                  energy_joules:
                    type: [number, 'null']
                  cost:
                    type: [number, 'null']
                  idle_cost:
                    type: [number, 'null']
                  task_count:
                    type: [number, 'null']
                  tasks:
                    type: object
                    properties:
                      pending:
                        type: [number, 'null']
                      running:
                        type: [number, 'null']
                      succeeded:
                        type: [number, 'null']
                      failed:
                        type: [number, 'null']
                      cancelled:
                        type: [number, 'null']
                      ended:
                        type: [number, 'null']
                      suspended:
                        type: [number, 'null']
                  failed:
                    type: array
                    items:
                      type: [number, 'null']
                  failures:
                    type: array
                    items:
                      type: object
                      properties:
                        cause:
                          type: [string, 'null']
                        reason:
                          type: [string, 'null']
                        indexes:
                          type: array
                          items:
                            type: [number, 'null']
                        gpu_seconds:
                          type: [number, 'null']
                        cost:
                          type: [number, 'null']
                  failed_cost:
                    type: [number, 'null']
                  requeued_runs:
                    type: [number, 'null']
                  spread:
                    type: object
                    properties:
                      mean_utilization:
                        type: object
                        properties:
                          min:
                            type: [number, 'null']
                          median:
                            type: [number, 'null']
                          max:
                            type: [number, 'null']
                          measured:
                            type: [number, 'null']
                      mean_sm_activity:
                        type: object
                        properties:
                          min:
                            type: [number, 'null']
                          median:
                            type: [number, 'null']
                          max:
                            type: [number, 'null']
                          measured:
                            type: [number, 'null']
                      peak_memory_bytes:
                        type: object
                        properties:
                          min:
                            type: [number, 'null']
                          median:
                            type: [number, 'null']
                          max:
                            type: [number, 'null']
                          measured:
                            type: [number, 'null']
                      duration_seconds:
                        type: object
                        properties:
                          min:
                            type: [number, 'null']
                          median:
                            type: [number, 'null']
                          max:
                            type: [number, 'null']
                          measured:
                            type: [number, 'null']
                  first_tasks:
                    type: array
                    items:
                      type: object
                      properties:
                        index:
                          type: [number, 'null']
                        state:
                          type: [string, 'null']
                        workload:
                          type: [string, 'null']
                  partial: {type: boolean}
                  currency:
                    type: [string, 'null']
                  demo: {type: boolean}
        default: {$ref: '#/components/responses/error'}
  /services:
    get:
      summary: Each model that each workload serves, with its tokens and their cost; over 7 days unless given
      parameters:
      - name: by
        in: query
        description: gpu_model, for each model on each model of GPU, the cheapest first
        schema: {type: string}
      - name: cluster
        in: query
        description: Only this cluster's
        schema: {type: string}
      - name: limit
        in: query
        description: How many items; 1,000 unless given. A CSV with no limit or offset has all
        schema: {type: string}
      - name: offset
        in: query
        description: How many to skip
        schema: {type: string}
      - name: sort
        in: query
        description: A field, with - before it for descending
        schema: {type: string}
      - name: fields
        in: query
        description: Only these fields, parted by commas
        schema: {type: string}
      - name: format
        in: query
        description: json, or csv for a spreadsheet
        schema: {type: string}
      - name: q
        in: query
        description: Only items that mention this text. Any field is a filter too, also with .min, .like or .has
        schema: {type: string}
      - name: search
        in: query
        description: Only items with this in their name or number, the nearest first
        schema: {type: string}
      - name: values
        in: query
        description: In place of the items, each value of this field and its count
        schema: {type: string}
      - name: from
        in: query
        description: The start, in Unix seconds or as a date
        schema: {type: string}
      - name: to
        in: query
        description: The end; now unless given
        schema: {type: string}
      - name: since
        in: query
        description: The start, as in 7d
        schema: {type: string}
      - name: month
        in: query
        description: 'In place of those: 2026-03, this or last, in the hub''s time zone'
        schema: {type: string}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  items:
                    type: array
                    items:
                      type: object
                      properties:
                        workload:
                          type: [string, 'null']
                        model:
                          type: [string, 'null']
                        engine:
                          type: [string, 'null']
                        replicas:
                          type: [number, 'null']
                        gpus:
                          type: [number, 'null']
                        prompt_tokens:
                          type: [number, 'null']
                        generated_tokens:
                          type: [number, 'null']
                        cost:
                          type: [number, 'null']
                        cost_per_million_tokens:
                          type: [number, 'null']
                        joules_per_token:
                          type: [number, 'null']
                        first_token_p95_seconds:
                          type: [number, 'null']
                        requests_waiting:
                          type: [number, 'null']
                        kv_cache_usage:
                          type: [number, 'null']
                        replicas_needed:
                          type: [number, 'null']
                        replicas_needed_bound:
                          type: [string, 'null']
                        name:
                          type: [string, 'null']
                        user:
                          type: [string, 'null']
                        group:
                          type: [string, 'null']
                        cluster:
                          type: [string, 'null']
                        running: {type: boolean}
                        replicas_read:
                          type: [number, 'null']
                        gpu_models:
                          type: array
                          items:
                            type: [string, 'null']
                        requests:
                          type: [number, 'null']
                        preemptions:
                          type: [number, 'null']
                        gpu_seconds:
                          type: [number, 'null']
                        counted_gpu_seconds:
                          type: [number, 'null']
                        tokens_per_gpu_second:
                          type: [number, 'null']
                        first_token_p50_seconds:
                          type: [number, 'null']
                        requests_running:
                          type: [number, 'null']
                        generated_tokens_per_second:
                          type: [number, 'null']
                        mean_requests_waiting:
                          type: [number, 'null']
                        most_requests_waiting:
                          type: [number, 'null']
                        fullest_kv_cache_usage:
                          type: [number, 'null']
                        mean_kv_cache_usage:
                          type: [number, 'null']
                        most_kv_cache_usage:
                          type: [number, 'null']
                        spare_gpu_hours_per_day:
                          type: [number, 'null']
                        saving_per_day:
                          type: [number, 'null']
                        replicas_summary:
                          type: [string, 'null']
                        replicas_by_hour:
                          type: array
                          items:
                            type: object
                            properties:
                              hour:
                                type: [number, 'null']
                              replicas:
                                type: [number, 'null']
                              replicas_needed:
                                type: [number, 'null']
                        error:
                          type: [string, 'null']
                        cost_note:
                          type: [number, 'null']
                  total:
                    type: [number, 'null']
                  from:
                    type: [number, 'null']
                  to:
                    type: [number, 'null']
                  currency:
                    type: [string, 'null']
                  demo: {type: boolean}
        default: {$ref: '#/components/responses/error'}
  /services/{id}:
    get:
      summary: One workload's service, with its replicas and its hours
      parameters:
      - name: id
        in: path
        required: true
        schema: {type: string}
      - name: model
        in: query
        description: Which, if it serves several
        schema: {type: string}
      - name: from
        in: query
        description: The start, in Unix seconds or as a date
        schema: {type: string}
      - name: to
        in: query
        description: The end; now unless given
        schema: {type: string}
      - name: since
        in: query
        description: The start, as in 7d
        schema: {type: string}
      - name: month
        in: query
        description: 'In place of those: 2026-03, this or last, in the hub''s time zone'
        schema: {type: string}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  workload:
                    type: [string, 'null']
                  model:
                    type: [string, 'null']
                  engine:
                    type: [string, 'null']
                  replicas:
                    type: [number, 'null']
                  gpus:
                    type: [number, 'null']
                  prompt_tokens:
                    type: [number, 'null']
                  generated_tokens:
                    type: [number, 'null']
                  cost:
                    type: [number, 'null']
                  cost_per_million_tokens:
                    type: [number, 'null']
                  joules_per_token:
                    type: [number, 'null']
                  first_token_p95_seconds:
                    type: [number, 'null']
                  requests_waiting:
                    type: [number, 'null']
                  kv_cache_usage:
                    type: [number, 'null']
                  replicas_needed:
                    type: [number, 'null']
                  replicas_needed_bound:
                    type: [string, 'null']
                  name:
                    type: [string, 'null']
                  user:
                    type: [string, 'null']
                  group:
                    type: [string, 'null']
                  cluster:
                    type: [string, 'null']
                  running: {type: boolean}
                  replicas_read:
                    type: [number, 'null']
                  gpu_models:
                    type: array
                    items:
                      type: [string, 'null']
                  requests:
                    type: [number, 'null']
                  preemptions:
                    type: [number, 'null']
                  gpu_seconds:
                    type: [number, 'null']
                  counted_gpu_seconds:
                    type: [number, 'null']
                  tokens_per_gpu_second:
                    type: [number, 'null']
                  first_token_p50_seconds:
                    type: [number, 'null']
                  requests_running:
                    type: [number, 'null']
                  generated_tokens_per_second:
                    type: [number, 'null']
                  mean_requests_waiting:
                    type: [number, 'null']
                  most_requests_waiting:
                    type: [number, 'null']
                  fullest_kv_cache_usage:
                    type: [number, 'null']
                  mean_kv_cache_usage:
                    type: [number, 'null']
                  most_kv_cache_usage:
                    type: [number, 'null']
                  spare_gpu_hours_per_day:
                    type: [number, 'null']
                  saving_per_day:
                    type: [number, 'null']
                  replicas_summary:
                    type: [string, 'null']
                  replicas_by_hour:
                    type: array
                    items:
                      type: object
                      properties:
                        hour:
                          type: [number, 'null']
                        replicas:
                          type: [number, 'null']
                        replicas_needed:
                          type: [number, 'null']
                  error:
                    type: [string, 'null']
                  cost_note:
                    type: [number, 'null']
                  from:
                    type: [number, 'null']
                  to:
                    type: [number, 'null']
                  currency:
                    type: [string, 'null']
                  models:
                    type: array
                    items:
                      type: [string, 'null']
                  replica_list:
                    type: array
                    items:
                      type: object
                      properties:
                        name:
                          type: [string, 'null']
                        role:
                          type: [string, 'null']
                        nodes:
                          type: array
                          items:
                            type: [string, 'null']
                        gpus:
                          type: [number, 'null']
                        gpu_model:
                          type: [string, 'null']
                        read: {type: boolean}
                        asleep: {type: boolean}
                        error:
                          type: [string, 'null']
                        requests_running:
                          type: [number, 'null']
                        requests_waiting:
                          type: [number, 'null']
                        kv_cache_usage:
                          type: [number, 'null']
                        generated_tokens_per_second:
                          type: [number, 'null']
                        preemptions_per_second:
                          type: [number, 'null']
                        quiet_seconds:
                          type: [number, 'null']
                  hours:
                    type: array
                    items:
                      type: object
                      properties:
                        at:
                          type: [number, 'null']
                        prompt_tokens:
                          type: [number, 'null']
                        generated_tokens:
                          type: [number, 'null']
                        cost:
                          type: [number, 'null']
                        cost_per_million_tokens:
                          type: [number, 'null']
                        joules_per_token:
                          type: [number, 'null']
                        first_token_p95_seconds:
                          type: [number, 'null']
                        replicas:
                          type: [number, 'null']
                        requests_running:
                          type: [number, 'null']
                        requests_waiting:
                          type: [number, 'null']
                        kv_cache_usage:
                          type: [number, 'null']
                  demo: {type: boolean}
        default: {$ref: '#/components/responses/error'}
  /users:
    get:
      summary: What each user holds
      parameters:
      - name: limit
        in: query
        description: How many items; 1,000 unless given. A CSV with no limit or offset has all
        schema: {type: string}
      - name: offset
        in: query
        description: How many to skip
        schema: {type: string}
      - name: sort
        in: query
        description: A field, with - before it for descending
        schema: {type: string}
      - name: fields
        in: query
        description: Only these fields, parted by commas
        schema: {type: string}
      - name: format
        in: query
        description: json, or csv for a spreadsheet
        schema: {type: string}
      - name: q
        in: query
        description: Only items that mention this text. Any field is a filter too, also with .min, .like or .has
        schema: {type: string}
      - name: search
        in: query
        description: Only items with this in their name or number, the nearest first
        schema: {type: string}
      - name: values
        in: query
        description: In place of the items, each value of this field and its count
        schema: {type: string}
      - name: cluster
        in: query
        description: Only this cluster's
        schema: {type: string}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  items:
                    type: array
                    items:
                      type: object
                      properties:
                        name:
                          type: [string, 'null']
                        gpus:
                          type: [number, 'null']
                        idle_gpus:
                          type: [number, 'null']
                        utilization:
                          type: [number, 'null']
                        memory_used_bytes:
                          type: [number, 'null']
                        running:
                          type: [number, 'null']
                        pending:
                          type: [number, 'null']
                        environments:
                          type: [number, 'null']
                        processes:
                          type: [number, 'null']
                  total:
                    type: [number, 'null']
                  demo: {type: boolean}
        default: {$ref: '#/components/responses/error'}
  /users/{id}/traces:
    get:
      summary: What forgetting a person would touch
      parameters:
      - name: id
        in: path
        required: true
        schema: {type: string}
      - name: with_group
        in: query
        description: true, to include a group of that name whose work has no known user
        schema: {type: string}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  workloads:
                    type: [number, 'null']
                  credentials:
                    type: [number, 'null']
                  audit_records:
                    type: [number, 'null']
                  closed_months:
                    type: array
                    items:
                      type: [string, 'null']
                  clusters:
                    type: array
                    items:
                      type: [string, 'null']
                  group:
                    type: [string, 'null']
                  waits_for:
                    type: [string, 'null']
        default: {$ref: '#/components/responses/error'}
  /users/{id}/forget:
    post:
      summary: Replace a departed person's name, and keep the totals
      parameters:
      - name: id
        in: path
        required: true
        schema: {type: string}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  workloads:
                    type: [number, 'null']
                  credentials:
                    type: [number, 'null']
                  audit_records:
                    type: [number, 'null']
                  closed_months:
                    type: array
                    items:
                      type: [string, 'null']
                  clusters:
                    type: array
                    items:
                      type: [string, 'null']
                  group:
                    type: [string, 'null']
                  alias:
                    type: [string, 'null']
        default: {$ref: '#/components/responses/error'}
      requestBody:
        description: Nothing
        content:
          application/json:
            schema: {type: object}
  /groups:
    get:
      summary: What each group holds
      parameters:
      - name: limit
        in: query
        description: How many items; 1,000 unless given. A CSV with no limit or offset has all
        schema: {type: string}
      - name: offset
        in: query
        description: How many to skip
        schema: {type: string}
      - name: sort
        in: query
        description: A field, with - before it for descending
        schema: {type: string}
      - name: fields
        in: query
        description: Only these fields, parted by commas
        schema: {type: string}
      - name: format
        in: query
        description: json, or csv for a spreadsheet
        schema: {type: string}
      - name: q
        in: query
        description: Only items that mention this text. Any field is a filter too, also with .min, .like or .has
        schema: {type: string}
      - name: search
        in: query
        description: Only items with this in their name or number, the nearest first
        schema: {type: string}
      - name: values
        in: query
        description: In place of the items, each value of this field and its count
        schema: {type: string}
      - name: cluster
        in: query
        description: Only this cluster's
        schema: {type: string}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  items:
                    type: array
                    items:
                      type: object
                      properties:
                        name:
                          type: [string, 'null']
                        gpus:
                          type: [number, 'null']
                        idle_gpus:
                          type: [number, 'null']
                        utilization:
                          type: [number, 'null']
                        memory_used_bytes:
                          type: [number, 'null']
                        running:
                          type: [number, 'null']
                        pending:
                          type: [number, 'null']
                        environments:
                          type: [number, 'null']
                        processes:
                          type: [number, 'null']
                  total:
                    type: [number, 'null']
                  demo: {type: boolean}
        default: {$ref: '#/components/responses/error'}
  /quotas:
    get:
      summary: Quotas and their use
      parameters:
      - name: limit
        in: query
        description: How many items; 1,000 unless given. A CSV with no limit or offset has all
        schema: {type: string}
      - name: offset
        in: query
        description: How many to skip
        schema: {type: string}
      - name: sort
        in: query
        description: A field, with - before it for descending
        schema: {type: string}
      - name: fields
        in: query
        description: Only these fields, parted by commas
        schema: {type: string}
      - name: format
        in: query
        description: json, or csv for a spreadsheet
        schema: {type: string}
      - name: q
        in: query
        description: Only items that mention this text. Any field is a filter too, also with .min, .like or .has
        schema: {type: string}
      - name: search
        in: query
        description: Only items with this in their name or number, the nearest first
        schema: {type: string}
      - name: values
        in: query
        description: In place of the items, each value of this field and its count
        schema: {type: string}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  items:
                    type: array
                    items:
                      type: object
                      properties:
                        name:
                          type: [string, 'null']
                        group:
                          type: [string, 'null']
                        kind:
                          type: [string, 'null']
                        resource:
                          type: [string, 'null']
                        min:
                          type: [number, 'null']
                        max:
                          type: [number, 'null']
                        used:
                          type: [number, 'null']
                        stale: {type: boolean}
                        cluster:
                          type: [string, 'null']
                  total:
                    type: [number, 'null']
                  demo: {type: boolean}
        default: {$ref: '#/components/responses/error'}
  /findings:
    get:
      summary: Open findings; with a period or state=all, closed ones too
      parameters:
      - name: limit
        in: query
        description: How many items; 1,000 unless given. A CSV with no limit or offset has all
        schema: {type: string}
      - name: offset
        in: query
        description: How many to skip
        schema: {type: string}
      - name: sort
        in: query
        description: A field, with - before it for descending
        schema: {type: string}
      - name: fields
        in: query
        description: Only these fields, parted by commas
        schema: {type: string}
      - name: format
        in: query
        description: json, or csv for a spreadsheet
        schema: {type: string}
      - name: q
        in: query
        description: Only items that mention this text. Any field is a filter too, also with .min, .like or .has
        schema: {type: string}
      - name: search
        in: query
        description: Only items with this in their name or number, the nearest first
        schema: {type: string}
      - name: values
        in: query
        description: In place of the items, each value of this field and its count
        schema: {type: string}
      - name: from
        in: query
        description: The start, in Unix seconds or as a date
        schema: {type: string}
      - name: to
        in: query
        description: The end; now unless given
        schema: {type: string}
      - name: since
        in: query
        description: The start, as in 7d
        schema: {type: string}
      - name: month
        in: query
        description: 'In place of those: 2026-03, this or last, in the hub''s time zone'
        schema: {type: string}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  items:
                    type: array
                    items:
                      type: object
                      properties:
                        id:
                          type: [string, 'null']
                        kind:
                          type: [string, 'null']
                        severity:
                          type: [string, 'null']
                        state:
                          type: [string, 'null']
                        node:
                          type: [string, 'null']
                        gpu:
                          type: [string, 'null']
                        workload:
                          type: [string, 'null']
                        since:
                          type: [number, 'null']
                        closed_at:
                          type: [number, 'null']
                        summary:
                          type: [string, 'null']
                        action:
                          type: [string, 'null']
                        evidence: {type: object}
                        workloads:
                          type: array
                          items:
                            type: [string, 'null']
                        users:
                          type: array
                          items:
                            type: [string, 'null']
                        cost:
                          type: [number, 'null']
                        times_before:
                          type: [number, 'null']
                        acknowledged_at:
                          type: [number, 'null']
                        silenced: {type: boolean}
                        silenced_until:
                          type: [number, 'null']
                        note:
                          type: [string, 'null']
                        group:
                          type: [string, 'null']
                        maintenance:
                          type: [string, 'null']
                        serial:
                          type: [string, 'null']
                        answered: {type: boolean}
                        answers:
                          type: array
                          items: {type: object}
                        is_waste: {type: boolean}
                        cluster:
                          type: [string, 'null']
                        incident:
                          type: [string, 'null']
                        remedy:
                          type: [string, 'null']
                        workload_names:
                          type: array
                          items:
                            type: [string, 'null']
                  total:
                    type: [number, 'null']
                  currency:
                    type: [string, 'null']
                  demo: {type: boolean}
        default: {$ref: '#/components/responses/error'}
  /findings/{id}/ack:
    post:
      summary: Acknowledge a finding
      parameters:
      - name: id
        in: path
        required: true
        schema: {type: string}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  id:
                    type: [string, 'null']
                  kind:
                    type: [string, 'null']
                  severity:
                    type: [string, 'null']
                  state:
                    type: [string, 'null']
                  node:
                    type: [string, 'null']
                  gpu:
                    type: [string, 'null']
                  workload:
                    type: [string, 'null']
                  since:
                    type: [number, 'null']
                  closed_at:
                    type: [number, 'null']
                  summary:
                    type: [string, 'null']
                  action:
                    type: [string, 'null']
                  evidence: {type: object}
                  workloads:
                    type: array
                    items:
                      type: [string, 'null']
                  users:
                    type: array
                    items:
                      type: [string, 'null']
                  cost:
                    type: [number, 'null']
                  times_before:
                    type: [number, 'null']
                  acknowledged_at:
                    type: [number, 'null']
                  silenced: {type: boolean}
                  silenced_until:
                    type: [number, 'null']
                  note:
                    type: [string, 'null']
                  group:
                    type: [string, 'null']
                  maintenance:
                    type: [string, 'null']
                  serial:
                    type: [string, 'null']
                  answered: {type: boolean}
                  answers:
                    type: array
                    items:
                      type: object
                      properties:
                        at:
                          type: [number, 'null']
                        how:
                          type: [string, 'null']
                        by:
                          type: [string, 'null']
                        note:
                          type: [string, 'null']
                        until:
                          type: [number, 'null']
                  is_waste: {type: boolean}
                  cluster:
                    type: [string, 'null']
                  incident:
                    type: [string, 'null']
                  remedy:
                    type: [string, 'null']
                  workload_names:
                    type: array
                    items:
                      type: [string, 'null']
        default: {$ref: '#/components/responses/error'}
      requestBody:
        description: Why, and for how long
        content:
          application/json:
            schema:
              type: object
              properties:
                note: {type: string}
                by: {type: string}
                seconds: {type: number}
                until:
                  type: [number, string]
  /findings/{id}/unack:
    post:
      summary: Take an acknowledgement back
      parameters:
      - name: id
        in: path
        required: true
        schema: {type: string}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  id:
                    type: [string, 'null']
                  kind:
                    type: [string, 'null']
                  severity:
                    type: [string, 'null']
                  state:
                    type: [string, 'null']
                  node:
                    type: [string, 'null']
                  gpu:
                    type: [string, 'null']
                  workload:
                    type: [string, 'null']
                  since:
                    type: [number, 'null']
                  closed_at:
                    type: [number, 'null']
                  summary:
                    type: [string, 'null']
                  action:
                    type: [string, 'null']
                  evidence: {type: object}
                  workloads:
                    type: array
                    items:
                      type: [string, 'null']
                  users:
                    type: array
                    items:
                      type: [string, 'null']
                  cost:
                    type: [number, 'null']
                  times_before:
                    type: [number, 'null']
                  acknowledged_at:
                    type: [number, 'null']
                  silenced: {type: boolean}
                  silenced_until:
                    type: [number, 'null']
                  note:
                    type: [string, 'null']
                  group:
                    type: [string, 'null']
                  maintenance:
                    type: [string, 'null']
                  serial:
                    type: [string, 'null']
                  answered: {type: boolean}
                  answers:
                    type: array
                    items:
                      type: object
                      properties:
                        at:
                          type: [number, 'null']
                        how:
                          type: [string, 'null']
                        by:
                          type: [string, 'null']
                        note:
                          type: [string, 'null']
                        until:
                          type: [number, 'null']
                  is_waste: {type: boolean}
                  cluster:
                    type: [string, 'null']
                  incident:
                    type: [string, 'null']
                  remedy:
                    type: [string, 'null']
                  workload_names:
                    type: array
                    items:
                      type: [string, 'null']
        default: {$ref: '#/components/responses/error'}
      requestBody:
        description: Why, and for how long
        content:
          application/json:
            schema:
              type: object
              properties:
                note: {type: string}
                by: {type: string}
                seconds: {type: number}
                until:
                  type: [number, string]
  /findings/{id}/repaired:
    post:
      summary: Close a finding whose cause has been put right
      parameters:
      - name: id
        in: path
        required: true
        schema: {type: string}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  id:
                    type: [string, 'null']
                  kind:
                    type: [string, 'null']
                  severity:
                    type: [string, 'null']
                  state:
                    type: [string, 'null']
                  node:
                    type: [string, 'null']
                  gpu:
                    type: [string, 'null']
                  workload:
                    type: [string, 'null']
                  since:
                    type: [number, 'null']
                  closed_at:
                    type: [number, 'null']
                  summary:
                    type: [string, 'null']
                  action:
                    type: [string, 'null']
                  evidence: {type: object}
                  workloads:
                    type: array
                    items:
                      type: [string, 'null']
                  users:
                    type: array
                    items:
                      type: [string, 'null']
                  cost:
                    type: [number, 'null']
                  times_before:
                    type: [number, 'null']
                  acknowledged_at:
                    type: [number, 'null']
                  silenced: {type: boolean}
                  silenced_until:
                    type: [number, 'null']
                  note:
                    type: [string, 'null']
                  group:
                    type: [string, 'null']
                  maintenance:
                    type: [string, 'null']
                  serial:
                    type: [string, 'null']
                  answered: {type: boolean}
                  answers:
                    type: array
                    items:
                      type: object
                      properties:
                        at:
                          type: [number, 'null']
                        how:
                          type: [string, 'null']
                        by:
                          type: [string, 'null']
                        note:
                          type: [string, 'null']
                        until:
                          type: [number, 'null']
                  is_waste: {type: boolean}
                  cluster:
                    type: [string, 'null']
                  incident:
                    type: [string, 'null']
                  remedy:
                    type: [string, 'null']
                  workload_names:
                    type: array
                    items:
                      type: [string, 'null']
                  warning:
                    type: [string, 'null']
        default: {$ref: '#/components/responses/error'}
      requestBody:
        description: Why, and for how long
        content:
          application/json:
            schema:
              type: object
              properties:
                note: {type: string}
                by: {type: string}
                seconds: {type: number}
                until:
                  type: [number, string]
  /findings/{id}/silence:
    post:
      summary: Silence a finding for so many seconds
      parameters:
      - name: id
        in: path
        required: true
        schema: {type: string}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  id:
                    type: [string, 'null']
                  kind:
                    type: [string, 'null']
                  severity:
                    type: [string, 'null']
                  state:
                    type: [string, 'null']
                  node:
                    type: [string, 'null']
                  gpu:
                    type: [string, 'null']
                  workload:
                    type: [string, 'null']
                  since:
                    type: [number, 'null']
                  closed_at:
                    type: [number, 'null']
                  summary:
                    type: [string, 'null']
                  action:
                    type: [string, 'null']
                  evidence: {type: object}
                  workloads:
                    type: array
                    items:
                      type: [string, 'null']
                  users:
                    type: array
                    items:
                      type: [string, 'null']
                  cost:
                    type: [number, 'null']
                  times_before:
                    type: [number, 'null']
                  acknowledged_at:
                    type: [number, 'null']
                  silenced: {type: boolean}
                  silenced_until:
                    type: [number, 'null']
                  note:
                    type: [string, 'null']
                  group:
                    type: [string, 'null']
                  maintenance:
                    type: [string, 'null']
                  serial:
                    type: [string, 'null']
                  answered: {type: boolean}
                  answers:
                    type: array
                    items:
                      type: object
                      properties:
                        at:
                          type: [number, 'null']
                        how:
                          type: [string, 'null']
                        by:
                          type: [string, 'null']
                        note:
                          type: [string, 'null']
                        until:
                          type: [number, 'null']
                  is_waste: {type: boolean}
                  cluster:
                    type: [string, 'null']
                  incident:
                    type: [string, 'null']
                  remedy:
                    type: [string, 'null']
                  workload_names:
                    type: array
                    items:
                      type: [string, 'null']
        default: {$ref: '#/components/responses/error'}
      requestBody:
        description: Why, and for how long
        content:
          application/json:
            schema:
              type: object
              properties:
                note: {type: string}
                by: {type: string}
                seconds: {type: number}
                until:
                  type: [number, string]
  /incidents:
    get:
      summary: Open incidents; with a period or state=all, closed ones too
      parameters:
      - name: limit
        in: query
        description: How many items; 1,000 unless given. A CSV with no limit or offset has all
        schema: {type: string}
      - name: offset
        in: query
        description: How many to skip
        schema: {type: string}
      - name: sort
        in: query
        description: A field, with - before it for descending
        schema: {type: string}
      - name: fields
        in: query
        description: Only these fields, parted by commas
        schema: {type: string}
      - name: format
        in: query
        description: json, or csv for a spreadsheet
        schema: {type: string}
      - name: q
        in: query
        description: Only items that mention this text. Any field is a filter too, also with .min, .like or .has
        schema: {type: string}
      - name: search
        in: query
        description: Only items with this in their name or number, the nearest first
        schema: {type: string}
      - name: values
        in: query
        description: In place of the items, each value of this field and its count
        schema: {type: string}
      - name: from
        in: query
        description: The start, in Unix seconds or as a date
        schema: {type: string}
      - name: to
        in: query
        description: The end; now unless given
        schema: {type: string}
      - name: since
        in: query
        description: The start, as in 7d
        schema: {type: string}
      - name: month
        in: query
        description: 'In place of those: 2026-03, this or last, in the hub''s time zone'
        schema: {type: string}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  items:
                    type: array
                    items:
                      type: object
                      properties:
                        id:
                          type: [string, 'null']
                        state:
                          type: [string, 'null']
                        severity:
                          type: [string, 'null']
                        kind:
                          type: [string, 'null']
                        since:
                          type: [number, 'null']
                        closed_at:
                          type: [number, 'null']
                        summary:
                          type: [string, 'null']
                        action:
                          type: [string, 'null']
                        remedy:
                          type: [string, 'null']
                        place:
                          type: [string, 'null']
                        nodes:
                          type: array
                          items:
                            type: [string, 'null']
                        findings:
                          type: array
                          items:
                            type: [string, 'null']
                        workloads:
                          type: array
                          items:
                            type: [string, 'null']
                        cost:
                          type: [number, 'null']
                        answered: {type: boolean}
                        acknowledged_at:
                          type: [number, 'null']
                        silenced: {type: boolean}
                        maintenance:
                          type: [string, 'null']
                        users:
                          type: array
                          items:
                            type: [string, 'null']
                        group:
                          type: [string, 'null']
                        is_waste: {type: boolean}
                        cluster:
                          type: [string, 'null']
                        nearest_place:
                          type: [string, 'null']
                        places:
                          type: array
                          items:
                            type: [string, 'null']
                        workload_names:
                          type: array
                          items:
                            type: [string, 'null']
                  total:
                    type: [number, 'null']
                  currency:
                    type: [string, 'null']
                  demo: {type: boolean}
        default: {$ref: '#/components/responses/error'}
  /incidents/{id}:
    get:
      summary: One incident, open or closed
      parameters:
      - name: id
        in: path
        required: true
        schema: {type: string}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  id:
                    type: [string, 'null']
                  state:
                    type: [string, 'null']
                  severity:
                    type: [string, 'null']
                  kind:
                    type: [string, 'null']
                  since:
                    type: [number, 'null']
                  closed_at:
                    type: [number, 'null']
                  summary:
                    type: [string, 'null']
                  action:
                    type: [string, 'null']
                  remedy:
                    type: [string, 'null']
                  place:
                    type: [string, 'null']
                  nodes:
                    type: array
                    items:
                      type: [string, 'null']
                  findings:
                    type: array
                    items:
                      type: [string, 'null']
                  workloads:
                    type: array
                    items:
                      type: [string, 'null']
                  cost:
                    type: [number, 'null']
                  answered: {type: boolean}
                  acknowledged_at:
                    type: [number, 'null']
                  silenced: {type: boolean}
                  maintenance:
                    type: [string, 'null']
                  users:
                    type: array
                    items:
                      type: [string, 'null']
                  group:
                    type: [string, 'null']
                  is_waste: {type: boolean}
                  cluster:
                    type: [string, 'null']
                  nearest_place:
                    type: [string, 'null']
                  places:
                    type: array
                    items:
                      type: [string, 'null']
                  workload_names:
                    type: array
                    items:
                      type: [string, 'null']
        default: {$ref: '#/components/responses/error'}
  /incidents/{id}/ack:
    post:
      summary: Acknowledge an incident's findings
      parameters:
      - name: id
        in: path
        required: true
        schema: {type: string}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  id:
                    type: [string, 'null']
                  state:
                    type: [string, 'null']
                  severity:
                    type: [string, 'null']
                  kind:
                    type: [string, 'null']
                  since:
                    type: [number, 'null']
                  closed_at:
                    type: [number, 'null']
                  summary:
                    type: [string, 'null']
                  action:
                    type: [string, 'null']
                  remedy:
                    type: [string, 'null']
                  place:
                    type: [string, 'null']
                  nodes:
                    type: array
                    items:
                      type: [string, 'null']
                  findings:
                    type: array
                    items:
                      type: [string, 'null']
                  workloads:
                    type: array
                    items:
                      type: [string, 'null']
                  cost:
                    type: [number, 'null']
                  answered: {type: boolean}
                  acknowledged_at:
                    type: [number, 'null']
                  silenced: {type: boolean}
                  maintenance:
                    type: [string, 'null']
                  users:
                    type: array
                    items:
                      type: [string, 'null']
                  group:
                    type: [string, 'null']
                  is_waste: {type: boolean}
                  cluster:
                    type: [string, 'null']
                  nearest_place:
                    type: [string, 'null']
                  places:
                    type: array
                    items:
                      type: [string, 'null']
                  workload_names:
                    type: array
                    items:
                      type: [string, 'null']
        default: {$ref: '#/components/responses/error'}
      requestBody:
        description: Why, and for how long
        content:
          application/json:
            schema:
              type: object
              properties:
                note: {type: string}
                by: {type: string}
                seconds: {type: number}
                until:
                  type: [number, string]
  /incidents/{id}/unack:
    post:
      summary: Take that acknowledgement back
      parameters:
      - name: id
        in: path
        required: true
        schema: {type: string}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  id:
                    type: [string, 'null']
                  state:
                    type: [string, 'null']
                  severity:
                    type: [string, 'null']
                  kind:
                    type: [string, 'null']
                  since:
                    type: [number, 'null']
                  closed_at:
                    type: [number, 'null']
                  summary:
                    type: [string, 'null']
                  action:
                    type: [string, 'null']
                  remedy:
                    type: [string, 'null']
                  place:
                    type: [string, 'null']
                  nodes:
                    type: array
                    items:
                      type: [string, 'null']
                  findings:
                    type: array
                    items:
                      type: [string, 'null']
                  workloads:
                    type: array
                    items:
                      type: [string, 'null']
                  cost:
                    type: [number, 'null']
                  answered: {type: boolean}
                  acknowledged_at:
                    type: [number, 'null']
                  silenced: {type: boolean}
                  maintenance:
                    type: [string, 'null']
                  users:
                    type: array
                    items:
                      type: [string, 'null']
                  group:
                    type: [string, 'null']
                  is_waste: {type: boolean}
                  cluster:
                    type: [string, 'null']
                  nearest_place:
                    type: [string, 'null']
                  places:
                    type: array
                    items:
                      type: [string, 'null']
                  workload_names:
                    type: array
                    items:
                      type: [string, 'null']
        default: {$ref: '#/components/responses/error'}
      requestBody:
        description: Why, and for how long
        content:
          application/json:
            schema:
              type: object
              properties:
                note: {type: string}
                by: {type: string}
                seconds: {type: number}
                until:
                  type: [number, string]
  /incidents/{id}/repaired:
    post:
      summary: Close an incident whose cause has been put right
      parameters:
      - name: id
        in: path
        required: true
        schema: {type: string}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  id:
                    type: [string, 'null']
                  state:
                    type: [string, 'null']
                  severity:
                    type: [string, 'null']
                  kind:
                    type: [string, 'null']
                  since:
                    type: [number, 'null']
                  closed_at:
                    type: [number, 'null']
                  summary:
                    type: [string, 'null']
                  action:
                    type: [string, 'null']
                  remedy:
                    type: [string, 'null']
                  place:
                    type: [string, 'null']
                  nodes:
                    type: array
                    items:
                      type: [string, 'null']
                  findings:
                    type: array
                    items:
                      type: [string, 'null']
                  workloads:
                    type: array
                    items:
                      type: [string, 'null']
                  cost:
                    type: [number, 'null']
                  answered: {type: boolean}
                  acknowledged_at:
                    type: [number, 'null']
                  silenced: {type: boolean}
                  maintenance:
                    type: [string, 'null']
                  users:
                    type: array
                    items:
                      type: [string, 'null']
                  group:
                    type: [string, 'null']
                  is_waste: {type: boolean}
                  cluster:
                    type: [string, 'null']
                  nearest_place:
                    type: [string, 'null']
                  places:
                    type: array
                    items:
                      type: [string, 'null']
                  workload_names:
                    type: array
                    items:
                      type: [string, 'null']
                  warning:
                    type: [string, 'null']
        default: {$ref: '#/components/responses/error'}
      requestBody:
        description: Why, and for how long
        content:
          application/json:
            schema:
              type: object
              properties:
                note: {type: string}
                by: {type: string}
                seconds: {type: number}
                until:
                  type: [number, string]
  /incidents/{id}/silence:
    post:
      summary: Silence an incident's findings for so many seconds
      parameters:
      - name: id
        in: path
        required: true
        schema: {type: string}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  id:
                    type: [string, 'null']
                  state:
                    type: [string, 'null']
                  severity:
                    type: [string, 'null']
                  kind:
                    type: [string, 'null']
                  since:
                    type: [number, 'null']
                  closed_at:
                    type: [number, 'null']
                  summary:
                    type: [string, 'null']
                  action:
                    type: [string, 'null']
                  remedy:
                    type: [string, 'null']
                  place:
                    type: [string, 'null']
                  nodes:
                    type: array
                    items:
                      type: [string, 'null']
                  findings:
                    type: array
                    items:
                      type: [string, 'null']
                  workloads:
                    type: array
                    items:
                      type: [string, 'null']
                  cost:
                    type: [number, 'null']
                  answered: {type: boolean}
                  acknowledged_at:
                    type: [number, 'null']
                  silenced: {type: boolean}
                  maintenance:
                    type: [string, 'null']
                  users:
                    type: array
                    items:
                      type: [string, 'null']
                  group:
                    type: [string, 'null']
                  is_waste: {type: boolean}
                  cluster:
                    type: [string, 'null']
                  nearest_place:
                    type: [string, 'null']
                  places:
                    type: array
                    items:
                      type: [string, 'null']
                  workload_names:
                    type: array
                    items:
                      type: [string, 'null']
        default: {$ref: '#/components/responses/error'}
      requestBody:
        description: Why, and for how long
        content:
          application/json:
            schema:
              type: object
              properties:
                note: {type: string}
                by: {type: string}
                seconds: {type: number}
                until:
                  type: [number, string]
  /maintenance:
    post:
      summary: Plan work on some nodes
      parameters: []
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  id:
                    type: [string, 'null']
                  nodes:
                    type: array
                    items:
                      type: [string, 'null']
                  from:
                    type: [number, 'null']
                  until:
                    type: [number, 'null']
                  note:
                    type: [string, 'null']
                  unknown_nodes:
                    type: array
                    items:
                      type: [string, 'null']
        default: {$ref: '#/components/responses/error'}
      requestBody:
        description: The plan
        content:
          application/json:
            schema:
              type: object
              required: [nodes]
              properties:
                nodes:
                  type: [array, string]
                  description: Names, or text such as gpu[03-06]
                from:
                  type: [number, string]
                  description: Now unless given
                until:
                  type: [number, string]
                for: {type: string, description: 'In place of until, as in 2h'}
                note: {type: string}
    get:
      summary: Planned work that is not over
      parameters:
      - name: limit
        in: query
        description: How many items; 1,000 unless given. A CSV with no limit or offset has all
        schema: {type: string}
      - name: offset
        in: query
        description: How many to skip
        schema: {type: string}
      - name: sort
        in: query
        description: A field, with - before it for descending
        schema: {type: string}
      - name: fields
        in: query
        description: Only these fields, parted by commas
        schema: {type: string}
      - name: format
        in: query
        description: json, or csv for a spreadsheet
        schema: {type: string}
      - name: q
        in: query
        description: Only items that mention this text. Any field is a filter too, also with .min, .like or .has
        schema: {type: string}
      - name: search
        in: query
        description: Only items with this in their name or number, the nearest first
        schema: {type: string}
      - name: values
        in: query
        description: In place of the items, each value of this field and its count
        schema: {type: string}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  items:
                    type: array
                    items:
                      type: object
                      properties:
                        id:
                          type: [string, 'null']
                        nodes:
                          type: array
                          items:
                            type: [string, 'null']
                        from:
                          type: [number, 'null']
                        until:
                          type: [number, 'null']
                        note:
                          type: [string, 'null']
                  total:
                    type: [number, 'null']
                  demo: {type: boolean}
        default: {$ref: '#/components/responses/error'}
  /maintenance/{id}:
    delete:
      summary: End planned work
      parameters:
      - name: id
        in: path
        required: true
        schema: {type: string}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  id:
                    type: [string, 'null']
                  nodes:
                    type: array
                    items:
                      type: [string, 'null']
                  from:
                    type: [number, 'null']
                  until:
                    type: [number, 'null']
                  note:
                    type: [string, 'null']
        default: {$ref: '#/components/responses/error'}
  /sources:
    get:
      summary: What the hub reads, and each one's health
      parameters:
      - name: limit
        in: query
        description: How many items; 1,000 unless given. A CSV with no limit or offset has all
        schema: {type: string}
      - name: offset
        in: query
        description: How many to skip
        schema: {type: string}
      - name: sort
        in: query
        description: A field, with - before it for descending
        schema: {type: string}
      - name: fields
        in: query
        description: Only these fields, parted by commas
        schema: {type: string}
      - name: format
        in: query
        description: json, or csv for a spreadsheet
        schema: {type: string}
      - name: q
        in: query
        description: Only items that mention this text. Any field is a filter too, also with .min, .like or .has
        schema: {type: string}
      - name: search
        in: query
        description: Only items with this in their name or number, the nearest first
        schema: {type: string}
      - name: values
        in: query
        description: In place of the items, each value of this field and its count
        schema: {type: string}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  items:
                    type: array
                    items:
                      type: object
                      properties:
                        kind:
                          type: [string, 'null']
                        name:
                          type: [string, 'null']
                        up: {type: boolean}
                        error:
                          type: [string, 'null']
                        last_seen_at:
                          type: [number, 'null']
                        progress:
                          type: [number, 'null']
                        nodes:
                          type: [number, 'null']
                        node:
                          type: [string, 'null']
                        cluster:
                          type: [string, 'null']
                        remark: {type: boolean}
                  total:
                    type: [number, 'null']
                  demo: {type: boolean}
        default: {$ref: '#/components/responses/error'}
  /report:
    get:
      summary: The ledger
      parameters:
      - name: by
        in: query
        description: user, group, workload, node, model, partition, cluster or day
        schema: {type: string}
      - name: split
        in: query
        description: group, for a row for each key and group
        schema: {type: string}
      - name: amounts
        in: query
        description: true, for each row's rounded `amount`, and a month's `reconciliation`
        schema: {type: string}
      - name: cluster
        in: query
        description: Only this cluster's
        schema: {type: string}
      - name: limit
        in: query
        description: How many items; 1,000 unless given. A CSV with no limit or offset has all
        schema: {type: string}
      - name: offset
        in: query
        description: How many to skip
        schema: {type: string}
      - name: sort
        in: query
        description: A field, with - before it for descending
        schema: {type: string}
      - name: fields
        in: query
        description: Only these fields, parted by commas
        schema: {type: string}
      - name: format
        in: query
        description: json, csv, or html for one page
        schema: {type: string}
      - name: q
        in: query
        description: Only items that mention this text. Any field is a filter too, also with .min, .like or .has
        schema: {type: string}
      - name: search
        in: query
        description: Only items with this in their name or number, the nearest first
        schema: {type: string}
      - name: values
        in: query
        description: In place of the items, each value of this field and its count
        schema: {type: string}
      - name: from
        in: query
        description: The start, in Unix seconds or as a date
        schema: {type: string}
      - name: to
        in: query
        description: The end; now unless given
        schema: {type: string}
      - name: since
        in: query
        description: The start, as in 7d
        schema: {type: string}
      - name: month
        in: query
        description: 'In place of those: 2026-03, this or last, in the hub''s time zone'
        schema: {type: string}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  items:
                    type: array
                    items:
                      type: object
                      properties:
                        key:
                          type: [string, 'null']
                        gpu_seconds:
                          type: [number, 'null']
                        busy_gpu_seconds:
                          type: [number, 'null']
                        idle_gpu_seconds:
                          type: [number, 'null']
                        unobserved_gpu_seconds:
                          type: [number, 'null']
                        free_gpu_seconds:
                          type: [number, 'null']
                        unavailable_gpu_seconds:
                          type: [number, 'null']
                        unknown_gpu_seconds:
                          type: [number, 'null']
                        energy_joules:
                          type: [number, 'null']
                        cost:
                          type: [number, 'null']
                        idle_cost:
                          type: [number, 'null']
                        utilization:
                          type: [number, 'null']
                        idle_share:
                          type: [number, 'null']
                        unpriced_gpu_seconds:
                          type: [number, 'null']
                        unheld_energy_joules:
                          type: [number, 'null']
                        name:
                          type: [string, 'null']
                        user:
                          type: [string, 'null']
                        group:
                          type: [string, 'null']
                        sm_activity:
                          type: [number, 'null']
                        tensor_activity:
                          type: [number, 'null']
                        memory_activity:
                          type: [number, 'null']
                        electricity_cost:
                          type: [number, 'null']
                        co2_kilograms:
                          type: [number, 'null']
                        prompt_tokens:
                          type: [number, 'null']
                        generated_tokens:
                          type: [number, 'null']
                  total:
                    type: [number, 'null']
                  by:
                    type: [string, 'null']
                  from:
                    type: [number, 'null']
                  to:
                    type: [number, 'null']
                  currency:
                    type: [string, 'null']
                  totals:
                    type: object
                    properties:
                      key:
                        type: [string, 'null']
                      gpu_seconds:
                        type: [number, 'null']
                      busy_gpu_seconds:
                        type: [number, 'null']
                      idle_gpu_seconds:
                        type: [number, 'null']
                      unobserved_gpu_seconds:
                        type: [number, 'null']
                      free_gpu_seconds:
                        type: [number, 'null']
                      unavailable_gpu_seconds:
                        type: [number, 'null']
                      unknown_gpu_seconds:
                        type: [number, 'null']
                      energy_joules:
                        type: [number, 'null']
                      cost:
                        type: [number, 'null']
                      idle_cost:
                        type: [number, 'null']
                      utilization:
                        type: [number, 'null']
                      idle_share:
                        type: [number, 'null']
                      unpriced_gpu_seconds:
                        type: [number, 'null']
                      unheld_energy_joules:
                        type: [number, 'null']
                      name:
                        type: [string, 'null']
                      user:
                        type: [string, 'null']
                      group:
                        type: [string, 'null']
                      sm_activity:
                        type: [number, 'null']
                      tensor_activity:
                        type: [number, 'null']
                      memory_activity:
                        type: [number, 'null']
                      electricity_cost:
                        type: [number, 'null']
                      co2_kilograms:
                        type: [number, 'null']
                      prompt_tokens:
                        type: [number, 'null']
                      generated_tokens:
                        type: [number, 'null']
                  electricity:
                    type: object
                    properties:
                      energy_joules:
                        type: [number, 'null']
                      cost:
                        type: [number, 'null']
                      co2_kilograms:
                        type: [number, 'null']
                      covers:
                        type: [string, 'null']
                  demo: {type: boolean}
        default: {$ref: '#/components/responses/error'}
  /statements:
    get:
      summary: The months on record, and which are closed
      parameters:
      - name: limit
        in: query
        description: How many items; 1,000 unless given. A CSV with no limit or offset has all
        schema: {type: string}
      - name: offset
        in: query
        description: How many to skip
        schema: {type: string}
      - name: sort
        in: query
        description: A field, with - before it for descending
        schema: {type: string}
      - name: fields
        in: query
        description: Only these fields, parted by commas
        schema: {type: string}
      - name: format
        in: query
        description: json, or csv for a spreadsheet
        schema: {type: string}
      - name: q
        in: query
        description: Only items that mention this text. Any field is a filter too, also with .min, .like or .has
        schema: {type: string}
      - name: search
        in: query
        description: Only items with this in their name or number, the nearest first
        schema: {type: string}
      - name: values
        in: query
        description: In place of the items, each value of this field and its count
        schema: {type: string}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  items:
                    type: array
                    items:
                      type: object
                      properties:
                        month:
                          type: [string, 'null']
                        closed: {type: boolean}
                        from:
                          type: [number, 'null']
                        to:
                          type: [number, 'null']
                  total:
                    type: [number, 'null']
                  demo: {type: boolean}
        default: {$ref: '#/components/responses/error'}
  /statements/{id}:
    get:
      summary: A month's statement
      parameters:
      - name: id
        in: path
        required: true
        schema: {type: string}
      - name: group
        in: query
        description: Only this group's
        schema: {type: string}
      - name: by
        in: query
        description: Down to each group, user or job. Without it, `jobs_left_out_past` may say that jobs are not listed
        schema: {type: string}
      - name: format
        in: query
        description: json, csv, html or focus
        schema: {type: string}
      - name: cluster
        in: query
        description: Only this cluster's
        schema: {type: string}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  month:
                    type: [string, 'null']
                  closed: {type: boolean}
                  closed_at:
                    type: [number, 'null']
                  ended: {type: boolean}
                  currency:
                    type: [string, 'null']
                  total:
                    type: [number, 'null']
                  from:
                    type: [number, 'null']
                  to:
                    type: [number, 'null']
                  local_from:
                    type: [string, 'null']
                  local_to:
                    type: [string, 'null']
                  issuer:
                    type: [string, 'null']
                  previous_total:
                    type: [number, 'null']
                  adjustments_from:
                    type: [number, 'null']
                  free_gpu_hours:
                    type: [number, 'null']
                  unavailable_gpu_hours:
                    type: [number, 'null']
                  unknown_gpu_hours:
                    type: [number, 'null']
                  days:
                    type: array
                    items:
                      type: [string, 'null']
                  items:
                    type: array
                    items:
                      type: object
                      properties:
                        group:
                          type: [string, 'null']
                        gpu_hours:
                          type: [number, 'null']
                        amount:
                          type: [number, 'null']
                        adjustment:
                          type: [number, 'null']
                        idle_gpu_hours:
                          type: [number, 'null']
                        unobserved_gpu_hours:
                          type: [number, 'null']
                        unpriced_gpu_hours:
                          type: [number, 'null']
                        adjustment_gpu_hours:
                          type: [number, 'null']
                        adjustment_unpriced_gpu_hours:
                          type: [number, 'null']
                        cost:
                          type: [number, 'null']
                        idle_cost:
                          type: [number, 'null']
                        users:
                          type: array
                          items:
                            type: object
                            properties:
                              user:
                                type: [string, 'null']
                              gpu_hours:
                                type: [number, 'null']
                              amount:
                                type: [number, 'null']
                              adjustment:
                                type: [number, 'null']
                              idle_gpu_hours:
                                type: [number, 'null']
                              unobserved_gpu_hours:
                                type: [number, 'null']
                              unpriced_gpu_hours:
                                type: [number, 'null']
                              adjustment_gpu_hours:
                                type: [number, 'null']
                              adjustment_unpriced_gpu_hours:
                                type: [number, 'null']
                              cost:
                                type: [number, 'null']
                              idle_cost:
                                type: [number, 'null']
                              jobs:
                                type: array
                                items:
                                  type: object
                                  properties:
                                    id:
                                      type: [string, 'null']
                                    gpu_hours:
                                      type: [number, 'null']
                                    amount:
                                      type: [number, 'null']
                                    adjustment:
                                      type: [number, 'null']
                                    idle_gpu_hours:
                                      type: [number, 'null']
                                    unobserved_gpu_hours:
                                      type: [number, 'null']
                                    unpriced_gpu_hours:
                                      type: [number, 'null']
                                    adjustment_gpu_hours:
                                      type: [number, 'null']
                                    adjustment_unpriced_gpu_hours:
                                      type: [number, 'null']
                                    cost:
                                      type: [number, 'null']
                                    idle_cost:
                                      type: [number, 'null']
                                    name:
                                      type: [string, 'null']
                                    from:
                                      type: [number, 'null']
                                    to:
                                      type: [number, 'null']
                                    adjustments:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          month:
                                            type: [string, 'null']
                                          from:
                                            type: [number, 'null']
                                          to:
                                            type: [number, 'null']
                                          cause:
                                            type: [string, 'null']
                                          amount:
                                            type: [number, 'null']
                                          gpu_hours:
                                            type: [number, 'null']
                                          unpriced_gpu_hours:
                                            type: [number, 'null']
                                          credit:
                                            type: [number, 'null']
                                          workload:
                                            type: [string, 'null']
                                          note:
                                            type: [string, 'null']
                              adjustments:
                                type: array
                                items:
                                  type: object
                                  properties:
                                    month:
                                      type: [string, 'null']
                                    from:
                                      type: [number, 'null']
                                    to:
                                      type: [number, 'null']
                                    cause:
                                      type: [string, 'null']
                                    amount:
                                      type: [number, 'null']
                                    gpu_hours:
                                      type: [number, 'null']
                                    unpriced_gpu_hours:
                                      type: [number, 'null']
                                    credit:
                                      type: [number, 'null']
                                    workload:
                                      type: [string, 'null']
                                    note:
                                      type: [string, 'null']
                        previous_amount:
                          type: [number, 'null']
                        previous_adjustment:
                          type: [number, 'null']
                        daily_cost:
                          type: array
                          items:
                            type: [number, 'null']
                        daily_gpu_hours:
                          type: array
                          items:
                            type: [number, 'null']
                        adjustments:
                          type: array
                          items:
                            type: object
                            properties:
                              month:
                                type: [string, 'null']
                              from:
                                type: [number, 'null']
                              to:
                                type: [number, 'null']
                              cause:
                                type: [string, 'null']
                              amount:
                                type: [number, 'null']
                              gpu_hours:
                                type: [number, 'null']
                              unpriced_gpu_hours:
                                type: [number, 'null']
                              credit:
                                type: [number, 'null']
                              workload:
                                type: [string, 'null']
                              note:
                                type: [string, 'null']
                  decimals:
                    type: [number, 'null']
                  demo: {type: boolean}
                  complete: {type: boolean}
                  gaps:
                    type: array
                    items:
                      type: [string, 'null']
                  ledger_from:
                    type: [string, 'null']
                  previous_adjustment:
                    type: [number, 'null']
        default: {$ref: '#/components/responses/error'}
  /statements/{id}/close:
    post:
      summary: Freeze a month that has ended, and is complete
      parameters:
      - name: id
        in: path
        required: true
        schema: {type: string}
      - name: force
        in: query
        description: true, to close one that has gaps; the body may say so too
        schema: {type: string}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  month:
                    type: [string, 'null']
                  closed: {type: boolean}
                  closed_at:
                    type: [number, 'null']
                  ended: {type: boolean}
                  currency:
                    type: [string, 'null']
                  total:
                    type: [number, 'null']
                  from:
                    type: [number, 'null']
                  to:
                    type: [number, 'null']
                  local_from:
                    type: [string, 'null']
                  local_to:
                    type: [string, 'null']
                  issuer:
                    type: [string, 'null']
                  previous_total:
                    type: [number, 'null']
                  adjustments_from:
                    type: [number, 'null']
                  free_gpu_hours:
                    type: [number, 'null']
                  unavailable_gpu_hours:
                    type: [number, 'null']
                  unknown_gpu_hours:
                    type: [number, 'null']
                  days:
                    type: array
                    items:
                      type: [string, 'null']
                  items:
                    type: array
                    items:
                      type: object
                      properties:
                        group:
                          type: [string, 'null']
                        gpu_hours:
                          type: [number, 'null']
                        amount:
                          type: [number, 'null']
                        adjustment:
                          type: [number, 'null']
                        idle_gpu_hours:
                          type: [number, 'null']
                        unobserved_gpu_hours:
                          type: [number, 'null']
                        unpriced_gpu_hours:
                          type: [number, 'null']
                        adjustment_gpu_hours:
                          type: [number, 'null']
                        adjustment_unpriced_gpu_hours:
                          type: [number, 'null']
                        cost:
                          type: [number, 'null']
                        idle_cost:
                          type: [number, 'null']
                        users:
                          type: array
                          items:
                            type: object
                            properties:
                              user:
                                type: [string, 'null']
                              gpu_hours:
                                type: [number, 'null']
                              amount:
                                type: [number, 'null']
                              adjustment:
                                type: [number, 'null']
                              idle_gpu_hours:
                                type: [number, 'null']
                              unobserved_gpu_hours:
                                type: [number, 'null']
                              unpriced_gpu_hours:
                                type: [number, 'null']
                              adjustment_gpu_hours:
                                type: [number, 'null']
                              adjustment_unpriced_gpu_hours:
                                type: [number, 'null']
                              cost:
                                type: [number, 'null']
                              idle_cost:
                                type: [number, 'null']
                              jobs:
                                type: array
                                items:
                                  type: object
                                  properties:
                                    id:
                                      type: [string, 'null']
                                    gpu_hours:
                                      type: [number, 'null']
                                    amount:
                                      type: [number, 'null']
                                    adjustment:
                                      type: [number, 'null']
                                    idle_gpu_hours:
                                      type: [number, 'null']
                                    unobserved_gpu_hours:
                                      type: [number, 'null']
                                    unpriced_gpu_hours:
                                      type: [number, 'null']
                                    adjustment_gpu_hours:
                                      type: [number, 'null']
                                    adjustment_unpriced_gpu_hours:
                                      type: [number, 'null']
                                    cost:
                                      type: [number, 'null']
                                    idle_cost:
                                      type: [number, 'null']
                                    name:
                                      type: [string, 'null']
                                    from:
                                      type: [number, 'null']
                                    to:
                                      type: [number, 'null']
                                    adjustments:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          month:
                                            type: [string, 'null']
                                          from:
                                            type: [number, 'null']
                                          to:
                                            type: [number, 'null']
                                          cause:
                                            type: [string, 'null']
                                          amount:
                                            type: [number, 'null']
                                          gpu_hours:
                                            type: [number, 'null']
                                          unpriced_gpu_hours:
                                            type: [number, 'null']
                                          credit:
                                            type: [number, 'null']
                                          workload:
                                            type: [string, 'null']
                                          note:
                                            type: [string, 'null']
                              adjustments:
                                type: array
                                items:
                                  type: object
                                  properties:
                                    month:
                                      type: [string, 'null']
                                    from:
                                      type: [number, 'null']
                                    to:
                                      type: [number, 'null']
                                    cause:
                                      type: [string, 'null']
                                    amount:
                                      type: [number, 'null']
                                    gpu_hours:
                                      type: [number, 'null']
                                    unpriced_gpu_hours:
                                      type: [number, 'null']
                                    credit:
                                      type: [number, 'null']
                                    workload:
                                      type: [string, 'null']
                                    note:
                                      type: [string, 'null']
                        previous_amount:
                          type: [number, 'null']
                        previous_adjustment:
                          type: [number, 'null']
                        daily_cost:
                          type: array
                          items:
                            type: [number, 'null']
                        daily_gpu_hours:
                          type: array
                          items:
                            type: [number, 'null']
                        adjustments:
                          type: array
                          items:
                            type: object
                            properties:
                              month:
                                type: [string, 'null']
                              from:
                                type: [number, 'null']
                              to:
                                type: [number, 'null']
                              cause:
                                type: [string, 'null']
                              amount:
                                type: [number, 'null']
                              gpu_hours:
                                type: [number, 'null']
                              unpriced_gpu_hours:
                                type: [number, 'null']
                              credit:
                                type: [number, 'null']
                              workload:
                                type: [string, 'null']
                              note:
                                type: [string, 'null']
                  decimals:
                    type: [number, 'null']
                  demo: {type: boolean}
                  complete: {type: boolean}
                  gaps:
                    type: array
                    items:
                      type: [string, 'null']
                  ledger_from:
                    type: [string, 'null']
                  previous_adjustment:
                    type: [number, 'null']
        default: {$ref: '#/components/responses/error'}
      requestBody:
        description: Nothing
        content:
          application/json:
            schema: {type: object}
  /budgets:
    get:
      summary: What each group is billed in a month against its budget, and its forecast
      parameters:
      - name: limit
        in: query
        description: How many items; 1,000 unless given. A CSV with no limit or offset has all
        schema: {type: string}
      - name: offset
        in: query
        description: How many to skip
        schema: {type: string}
      - name: sort
        in: query
        description: A field, with - before it for descending
        schema: {type: string}
      - name: fields
        in: query
        description: Only these fields, parted by commas
        schema: {type: string}
      - name: format
        in: query
        description: json, or csv for a spreadsheet
        schema: {type: string}
      - name: q
        in: query
        description: Only items that mention this text. Any field is a filter too, also with .min, .like or .has
        schema: {type: string}
      - name: search
        in: query
        description: Only items with this in their name or number, the nearest first
        schema: {type: string}
      - name: values
        in: query
        description: In place of the items, each value of this field and its count
        schema: {type: string}
      - name: cluster
        in: query
        description: Only this cluster's
        schema: {type: string}
      - name: month
        in: query
        description: 2026-03 or last; else this month
        schema: {type: string}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  items:
                    type: array
                    items:
                      type: object
                      properties:
                        group:
                          type: [string, 'null']
                        budget:
                          type: [number, 'null']
                        spent:
                          type: [number, 'null']
                        forecast:
                          type: [number, 'null']
                        unpriced_gpu_seconds:
                          type: [number, 'null']
                        cost:
                          type: [number, 'null']
                        adjustments:
                          type: [number, 'null']
                        credits:
                          type: [number, 'null']
                        month:
                          type: [string, 'null']
                  total:
                    type: [number, 'null']
                  month:
                    type: [string, 'null']
                  currency:
                    type: [string, 'null']
                  closed: {type: boolean}
                  ended: {type: boolean}
                  demo: {type: boolean}
        default: {$ref: '#/components/responses/error'}
  /credits:
    post:
      summary: Give a credit, refund a job, move a charge, mend a price or undo a credit
      parameters: []
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  id:
                    type: [number, 'null']
                  at:
                    type: [number, 'null']
                  kind:
                    type: [string, 'null']
                  month:
                    type: [string, 'null']
                  group:
                    type: [string, 'null']
                  amount:
                    type: [number, 'null']
                  currency:
                    type: [string, 'null']
                  about_month:
                    type: [string, 'null']
                  workload:
                    type: [string, 'null']
                  name:
                    type: [string, 'null']
                  user:
                    type: [string, 'null']
                  cluster:
                    type: [string, 'null']
                  by:
                    type: [string, 'null']
                  note:
                    type: [string, 'null']
                  batch:
                    type: [number, 'null']
                  undoes:
                    type: [number, 'null']
                  undone_by:
                    type: [number, 'null']
                  preview: {type: boolean}
                  items:
                    type: array
                    items:
                      type: object
                      properties:
                        id:
                          type: [number, 'null']
                        at:
                          type: [number, 'null']
                        kind:
                          type: [string, 'null']
                        month:
                          type: [string, 'null']
                        group:
                          type: [string, 'null']
                        amount:
                          type: [number, 'null']
                        currency:
                          type: [string, 'null']
                        about_month:
                          type: [string, 'null']
                        workload:
                          type: [string, 'null']
                        name:
                          type: [string, 'null']
                        user:
                          type: [string, 'null']
                        cluster:
                          type: [string, 'null']
                        by:
                          type: [string, 'null']
                        note:
                          type: [string, 'null']
                        batch:
                          type: [number, 'null']
                        undoes:
                          type: [number, 'null']
                        undone_by:
                          type: [number, 'null']
        default: {$ref: '#/components/responses/error'}
      requestBody:
        description: What to give, and why
        content:
          application/json:
            schema:
              type: object
              required: [note]
              properties:
                note: {type: string, description: Why}
                group: {type: string}
                amount:
                  type: [number, string]
                  description: With group; below 0 for a charge
                cluster: {type: string, description: With group; else where it last ran}
                workload: {type: string, description: 'In place of group: the job to refund'}
                to_group: {type: string, description: 'With group or workload: who is charged instead'}
                reprice: {type: string, description: 'In place of group: a closed month whose price changed'}
                undo: {type: integer, description: 'In place of group: a credit''s id'}
                month: {type: string, description: Of the statement; else the first that is open}
                preview: {type: boolean, description: 'Give nothing, and say what would be given'}
    get:
      summary: The credits, the newest first
      parameters:
      - name: month
        in: query
        description: Only those on this month's statement
        schema: {type: string}
      - name: limit
        in: query
        description: How many items; 1,000 unless given. A CSV with no limit or offset has all
        schema: {type: string}
      - name: offset
        in: query
        description: How many to skip
        schema: {type: string}
      - name: sort
        in: query
        description: A field, with - before it for descending
        schema: {type: string}
      - name: fields
        in: query
        description: Only these fields, parted by commas
        schema: {type: string}
      - name: format
        in: query
        description: json, or csv for a spreadsheet
        schema: {type: string}
      - name: q
        in: query
        description: Only items that mention this text. Any field is a filter too, also with .min, .like or .has
        schema: {type: string}
      - name: search
        in: query
        description: Only items with this in their name or number, the nearest first
        schema: {type: string}
      - name: values
        in: query
        description: In place of the items, each value of this field and its count
        schema: {type: string}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  items:
                    type: array
                    items:
                      type: object
                      properties:
                        id:
                          type: [number, 'null']
                        at:
                          type: [number, 'null']
                        kind:
                          type: [string, 'null']
                        month:
                          type: [string, 'null']
                        group:
                          type: [string, 'null']
                        amount:
                          type: [number, 'null']
                        currency:
                          type: [string, 'null']
                        about_month:
                          type: [string, 'null']
                        workload:
                          type: [string, 'null']
                        name:
                          type: [string, 'null']
                        user:
                          type: [string, 'null']
                        cluster:
                          type: [string, 'null']
                        by:
                          type: [string, 'null']
                        note:
                          type: [string, 'null']
                        batch:
                          type: [number, 'null']
                        undoes:
                          type: [number, 'null']
                        undone_by:
                          type: [number, 'null']
                  total:
                    type: [number, 'null']
                  demo: {type: boolean}
        default: {$ref: '#/components/responses/error'}
  /refunds:
    get:
      summary: The jobs that hardware killed
      parameters:
      - name: month
        in: query
        description: In which they ended; this unless given
        schema: {type: string}
      - name: limit
        in: query
        description: How many items; 1,000 unless given. A CSV with no limit or offset has all
        schema: {type: string}
      - name: offset
        in: query
        description: How many to skip
        schema: {type: string}
      - name: sort
        in: query
        description: A field, with - before it for descending
        schema: {type: string}
      - name: fields
        in: query
        description: Only these fields, parted by commas
        schema: {type: string}
      - name: format
        in: query
        description: json, or csv for a spreadsheet
        schema: {type: string}
      - name: q
        in: query
        description: Only items that mention this text. Any field is a filter too, also with .min, .like or .has
        schema: {type: string}
      - name: search
        in: query
        description: Only items with this in their name or number, the nearest first
        schema: {type: string}
      - name: values
        in: query
        description: In place of the items, each value of this field and its count
        schema: {type: string}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  items:
                    type: array
                    items:
                      type: object
                      properties:
                        workload:
                          type: [string, 'null']
                        name:
                          type: [string, 'null']
                        user:
                          type: [string, 'null']
                        group:
                          type: [string, 'null']
                        cluster:
                          type: [string, 'null']
                        node:
                          type: [string, 'null']
                        ended_at:
                          type: [number, 'null']
                        gpu_seconds:
                          type: [number, 'null']
                        amount:
                          type: [number, 'null']
                        refunded: {type: boolean}
                        credit:
                          type: [number, 'null']
                  total:
                    type: [number, 'null']
                  month:
                    type: [string, 'null']
                  currency:
                    type: [string, 'null']
                  demo: {type: boolean}
        default: {$ref: '#/components/responses/error'}
  /groups/apply:
    post:
      summary: Apply today's groups to the open months; from `from` on, if the body has one
      parameters: []
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  workloads:
                    type: [number, 'null']
                  gpu_seconds:
                    type: [number, 'null']
        default: {$ref: '#/components/responses/error'}
      requestBody:
        description: Nothing
        content:
          application/json:
            schema: {type: object}
  /events:
    get:
      summary: What happened, the newest first; over 7 days unless given
      parameters:
      - name: node
        in: query
        description: Only this node's
        schema: {type: string}
      - name: gpu
        in: query
        description: Only this gpu's
        schema: {type: string}
      - name: workload
        in: query
        description: Only this workload's
        schema: {type: string}
      - name: limit
        in: query
        description: How many items; 1,000 unless given. A CSV with no limit or offset has all
        schema: {type: string}
      - name: offset
        in: query
        description: How many to skip
        schema: {type: string}
      - name: sort
        in: query
        description: A field, with - before it for descending
        schema: {type: string}
      - name: fields
        in: query
        description: Only these fields, parted by commas
        schema: {type: string}
      - name: format
        in: query
        description: json, or csv for a spreadsheet
        schema: {type: string}
      - name: q
        in: query
        description: Only items that mention this text. Any field is a filter too, also with .min, .like or .has
        schema: {type: string}
      - name: search
        in: query
        description: Only items with this in their name or number, the nearest first
        schema: {type: string}
      - name: values
        in: query
        description: In place of the items, each value of this field and its count
        schema: {type: string}
      - name: from
        in: query
        description: The start, in Unix seconds or as a date
        schema: {type: string}
      - name: to
        in: query
        description: The end; now unless given
        schema: {type: string}
      - name: since
        in: query
        description: The start, as in 7d
        schema: {type: string}
      - name: month
        in: query
        description: 'In place of those: 2026-03, this or last, in the hub''s time zone'
        schema: {type: string}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  items:
                    type: array
                    items:
                      type: object
                      properties:
                        at:
                          type: [number, 'null']
                        kind:
                          type: [string, 'null']
                        node:
                          type: [string, 'null']
                        gpu:
                          type: [string, 'null']
                        workload:
                          type: [string, 'null']
                        summary:
                          type: [string, 'null']
                        finding:
                          type: [string, 'null']
                        cluster:
                          type: [string, 'null']
                  total:
                    type: [number, 'null']
                  demo: {type: boolean}
        default: {$ref: '#/components/responses/error'}
  /review:
    get:
      summary: All GPU time and its money in parts, the five largest savings, and whether to buy; over 30 days unless given
      parameters:
      - name: quarter
        in: query
        description: 'In place of a period: 2026-Q4, this or last'
        schema: {type: string}
      - name: group
        in: query
        description: Only the time that it held
        schema: {type: string}
      - name: cluster
        in: query
        description: Only this cluster's
        schema: {type: string}
      - name: from
        in: query
        description: The start, in Unix seconds or as a date
        schema: {type: string}
      - name: to
        in: query
        description: The end; now unless given
        schema: {type: string}
      - name: since
        in: query
        description: The start, as in 7d
        schema: {type: string}
      - name: month
        in: query
        description: 'In place of those: 2026-03, this or last, in the hub''s time zone'
        schema: {type: string}
      - name: format
        in: query
        description: json, or html for one page
        schema: {type: string}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  from:
                    type: [number, 'null']
                  to:
                    type: [number, 'null']
                  gpu_seconds:
                    type: [number, 'null']
                  parts:
                    type: object
                    properties:
                      productive:
                        type: [number, 'null']
                      underused:
                        type: [number, 'null']
                      idle:
                        type: [number, 'null']
                      unobserved:
                        type: [number, 'null']
                      lost_to_hardware:
                        type: [number, 'null']
                      lost_to_jobs:
                        type: [number, 'null']
                      free:
                        type: [number, 'null']
                      unavailable:
                        type: [number, 'null']
                      unknown:
                        type: [number, 'null']
                  cost:
                    type: [number, 'null']
                  costs:
                    type: object
                    properties:
                      productive:
                        type: [number, 'null']
                      underused:
                        type: [number, 'null']
                      idle:
                        type: [number, 'null']
                      unobserved:
                        type: [number, 'null']
                      lost_to_hardware:
                        type: [number, 'null']
                      lost_to_jobs:
                        type: [number, 'null']
                      free:
                        type: [number, 'null']
                      unavailable:
                        type: [number, 'null']
                      unknown:
                        type: [number, 'null']
                  unpriced_gpu_seconds:
                    type: [number, 'null']
                  held_gpu_seconds:
                    type: [number, 'null']
                  held_cost:
                    type: [number, 'null']
                  held_unpriced_gpu_seconds:
                    type: [number, 'null']
                  runs:
                    type: [number, 'null']
                  runs_succeeded:
                    type: [number, 'null']
                  runs_failed:
                    type: [number, 'null']
                  runs_killed:
                    type: [number, 'null']
                  measured_gpu_seconds:
                    type: [number, 'null']
                  watched_seconds:
                    type: [number, 'null']
                  unrecorded_seconds:
                    type: [number, 'null']
                  asked_from:
                    type: [number, 'null']
                  asked_to:
                    type: [number, 'null']
                  label:
                    type: [string, 'null']
                  cluster:
                    type: [string, 'null']
                  group:
                    type: [string, 'null']
                  seen_by:
                    type: [string, 'null']
                  held_only: {type: boolean}
                  currency:
                    type: [string, 'null']
                  ledger_from:
                    type: [number, 'null']
                  before:
                    type: [object, 'null']
                    properties:
                      from:
                        type: [number, 'null']
                      to:
                        type: [number, 'null']
                      gpu_seconds:
                        type: [number, 'null']
                      parts:
                        type: object
                        properties:
                          productive:
                            type: [number, 'null']
                          underused:
                            type: [number, 'null']
                          idle:
                            type: [number, 'null']
                          unobserved:
                            type: [number, 'null']
                          lost_to_hardware:
                            type: [number, 'null']
                          lost_to_jobs:
                            type: [number, 'null']
                          free:
                            type: [number, 'null']
                          unavailable:
                            type: [number, 'null']
                          unknown:
                            type: [number, 'null']
                      cost:
                        type: [number, 'null']
                      costs:
                        type: object
                        properties:
                          productive:
                            type: [number, 'null']
                          underused:
                            type: [number, 'null']
                          idle:
                            type: [number, 'null']
                          unobserved:
                            type: [number, 'null']
                          lost_to_hardware:
                            type: [number, 'null']
                          lost_to_jobs:
                            type: [number, 'null']
                          free:
                            type: [number, 'null']
                          unavailable:
                            type: [number, 'null']
                          unknown:
                            type: [number, 'null']
                      unpriced_gpu_seconds:
                        type: [number, 'null']
                      held_gpu_seconds:
                        type: [number, 'null']
                      held_cost:
                        type: [number, 'null']
                      held_unpriced_gpu_seconds:
                        type: [number, 'null']
                      runs:
                        type: [number, 'null']
                      runs_succeeded:
                        type: [number, 'null']
                      runs_failed:
                        type: [number, 'null']
                      runs_killed:
                        type: [number, 'null']
                      measured_gpu_seconds:
                        type: [number, 'null']
                      watched_seconds:
                        type: [number, 'null']
                      unrecorded_seconds:
                        type: [number, 'null']
                  gaps:
                    type: array
                    items: {type: object}
                  gap_seconds:
                    type: [number, 'null']
                  down_gpu_seconds:
                    type: [number, 'null']
                  groups:
                    type: array
                    items:
                      type: object
                      properties:
                        group:
                          type: [string, 'null']
                        held_gpu_seconds:
                          type: [number, 'null']
                  savings:
                    type: array
                    items:
                      type: object
                      properties:
                        kind:
                          type: [string, 'null']
                        gpu_seconds:
                          type: [number, 'null']
                        cost:
                          type: [number, 'null']
                        unpriced_gpu_seconds:
                          type: [number, 'null']
                        upper_bound: {type: boolean}
                        workloads:
                          type: array
                          items:
                            type: [string, 'null']
                        runs:
                          type: [number, 'null']
                        name:
                          type: [string, 'null']
                        user:
                          type: [string, 'null']
                        group:
                          type: [string, 'null']
                        node:
                          type: [string, 'null']
                        nodes:
                          type: array
                          items:
                            type: [string, 'null']
                        evidence: {type: object}
                        summary:
                          type: [string, 'null']
                        ask:
                          type: [string, 'null']
                        worth:
                          type: [string, 'null']
                        link:
                          type: [string, 'null']
                  buying:
                    type: array
                    items:
                      type: object
                      properties:
                        model:
                          type: [string, 'null']
                        answer:
                          type: [string, 'null']
                        reason:
                          type: [string, 'null']
                        buy_gpus:
                          type: [number, 'null']
                        short_gpus:
                          type: [number, 'null']
                        gpus:
                          type: [number, 'null']
                        needed_gpus:
                          type: [number, 'null']
                        wait_limit_seconds:
                          type: [number, 'null']
                        jobs_replayed:
                          type: [number, 'null']
                        recorded_seconds:
                          type: [number, 'null']
                        wait_median_seconds:
                          type: [number, 'null']
                        wait_p95_seconds:
                          type: [number, 'null']
                        demand_p95_gpus:
                          type: [number, 'null']
                        in_service_gpus:
                          type: [number, 'null']
                        demand_mean_gpus:
                          type: [number, 'null']
                        held_gpus:
                          type: [number, 'null']
                        free_gpus:
                          type: [number, 'null']
                        recoverable_gpus:
                          type: [number, 'null']
                        blind_share:
                          type: [number, 'null']
                  words:
                    type: object
                    properties:
                      title:
                        type: [string, 'null']
                      period:
                        type: [string, 'null']
                      notices:
                        type: array
                        items:
                          type: [string, 'null']
                      headline:
                        type: array
                        items:
                          type: [string, 'null']
                      got:
                        type: array
                        items:
                          type: [string, 'null']
                      chart:
                        type: object
                        properties:
                          now:
                            type: [string, 'null']
                          before:
                            type: [string, 'null']
                          has_money: {type: boolean}
                          rows:
                            type: array
                            items:
                              type: object
                              properties:
                                part:
                                  type: [string, 'null']
                                label:
                                  type: [string, 'null']
                                meaning:
                                  type: [string, 'null']
                                now:
                                  type: object
                                  properties:
                                    share:
                                      type: [number, 'null']
                                    percent:
                                      type: [string, 'null']
                                    hours:
                                      type: [string, 'null']
                                    cost:
                                      type: [string, 'null']
                                before:
                                  type: [object, 'null']
                                  properties:
                                    share:
                                      type: [number, 'null']
                                    percent:
                                      type: [string, 'null']
                                    hours:
                                      type: [string, 'null']
                                    cost:
                                      type: [string, 'null']
                          total:
                            type: object
                            properties:
                              label:
                                type: [string, 'null']
                              now:
                                type: object
                                properties:
                                  share:
                                    type: [number, 'null']
                                  percent:
                                    type: [string, 'null']
                                  hours:
                                    type: [string, 'null']
                                  cost:
                                    type: [string, 'null']
                              before:
                                type: [object, 'null']
                                properties:
                                  share:
                                    type: [number, 'null']
                                  percent:
                                    type: [string, 'null']
                                  hours:
                                    type: [string, 'null']
                                  cost:
                                    type: [string, 'null']
                      lost:
                        type: array
                        items:
                          type: [string, 'null']
                      advice:
                        type: array
                        items:
                          type: [string, 'null']
                      buying:
                        type: array
                        items:
                          type: [string, 'null']
                      models:
                        type: array
                        items:
                          type: object
                          properties:
                            name:
                              type: [string, 'null']
                            verdict:
                              type: [string, 'null']
                            answer:
                              type: [string, 'null']
                            reason:
                              type: [string, 'null']
                      notes:
                        type: array
                        items:
                          type: [string, 'null']
                  demo: {type: boolean}
        default: {$ref: '#/components/responses/error'}
  /reliability:
    get:
      summary: Faults and what they cost; over 30 days unless given
      parameters:
      - name: by
        in: query
        description: node, gpu, model, cluster or place
        schema: {type: string}
      - name: cluster
        in: query
        description: Only this cluster's
        schema: {type: string}
      - name: limit
        in: query
        description: How many items; 1,000 unless given. A CSV with no limit or offset has all
        schema: {type: string}
      - name: offset
        in: query
        description: How many to skip
        schema: {type: string}
      - name: sort
        in: query
        description: A field, with - before it for descending
        schema: {type: string}
      - name: fields
        in: query
        description: Only these fields, parted by commas
        schema: {type: string}
      - name: format
        in: query
        description: json, or csv for a spreadsheet
        schema: {type: string}
      - name: q
        in: query
        description: Only items that mention this text. Any field is a filter too, also with .min, .like or .has
        schema: {type: string}
      - name: search
        in: query
        description: Only items with this in their name or number, the nearest first
        schema: {type: string}
      - name: values
        in: query
        description: In place of the items, each value of this field and its count
        schema: {type: string}
      - name: from
        in: query
        description: The start, in Unix seconds or as a date
        schema: {type: string}
      - name: to
        in: query
        description: The end; now unless given
        schema: {type: string}
      - name: since
        in: query
        description: The start, as in 7d
        schema: {type: string}
      - name: month
        in: query
        description: 'In place of those: 2026-03, this or last, in the hub''s time zone'
        schema: {type: string}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  items:
                    type: array
                    items:
                      type: object
                      properties:
                        key:
                          type: [string, 'null']
                        faults:
                          type: [number, 'null']
                        workloads_hit:
                          type: [number, 'null']
                        lost_gpu_seconds:
                          type: [number, 'null']
                        down_gpu_seconds:
                          type: [number, 'null']
                        mean_seconds_between_faults:
                          type: [number, 'null']
                        last_fault_at:
                          type: [number, 'null']
                        nodes:
                          type: array
                          items:
                            type: [string, 'null']
                        kinds:
                          type: array
                          items:
                            type: [string, 'null']
                  total:
                    type: [number, 'null']
                  totals:
                    type: object
                    properties:
                      faults:
                        type: [number, 'null']
                      shared_faults:
                        type: [number, 'null']
                      lost_gpu_seconds:
                        type: [number, 'null']
                      down_gpu_seconds:
                        type: [number, 'null']
                      unblamed_gpu_seconds:
                        type: [number, 'null']
                  by:
                    type: [string, 'null']
                  demo: {type: boolean}
        default: {$ref: '#/components/responses/error'}
  /nodes/{id}/evidence:
    get:
      summary: What a vendor's ticket needs, as Markdown
      parameters:
      - name: id
        in: path
        required: true
        schema: {type: string}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  node:
                    type: [string, 'null']
                  markdown:
                    type: [string, 'null']
        default: {$ref: '#/components/responses/error'}
  /history:
    get:
      summary: A metric over time, as [time, value] points
      parameters:
      - name: metric
        in: query
        description: A numeric field of gpus, nodes, cluster or quotas
        schema: {type: string}
      - name: step
        in: query
        description: Seconds between points
        schema: {type: string}
      - name: stat
        in: query
        description: mean, min or max
        schema: {type: string}
      - name: by
        in: query
        description: node, for a node's sum in place of its GPUs; spread, for the median, p10 and p90 of more than eight;
          rows, for at most 64 rows of GPUs, each with its least value. The last two add `gpus` and `gpus_read`
        schema: {type: string}
      - name: named
        in: query
        description: With spread or rows, a GPU as NODE:INDEX that keeps an item of its own; may repeat
        schema: {type: string}
      - name: node
        in: query
        description: Only this node
        schema: {type: string}
      - name: gpu
        in: query
        description: Only this gpu
        schema: {type: string}
      - name: workload
        in: query
        description: Only this workload
        schema: {type: string}
      - name: user
        in: query
        description: Only this user
        schema: {type: string}
      - name: group
        in: query
        description: Only this group
        schema: {type: string}
      - name: cluster
        in: query
        description: Only this cluster
        schema: {type: string}
      - name: quota
        in: query
        description: Only this quota
        schema: {type: string}
      - name: resource
        in: query
        description: Only this resource
        schema: {type: string}
      - name: from
        in: query
        description: The start, in Unix seconds or as a date
        schema: {type: string}
      - name: to
        in: query
        description: The end; now unless given
        schema: {type: string}
      - name: since
        in: query
        description: The start, as in 7d
        schema: {type: string}
      - name: month
        in: query
        description: 'In place of those: 2026-03, this or last, in the hub''s time zone'
        schema: {type: string}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  items:
                    type: array
                    items:
                      type: object
                      properties:
                        labels: {type: object}
                        points:
                          type: array
                          items:
                            type: array
                            items:
                              type: [number, 'null']
                  total:
                    type: [number, 'null']
                  step:
                    type: [number, 'null']
                  from:
                    type: [number, 'null']
                  to:
                    type: [number, 'null']
                  demo: {type: boolean}
        default: {$ref: '#/components/responses/error'}
  /heatmap:
    get:
      summary: One value for every GPU
      parameters:
      - name: by
        in: query
        description: utilization, memory, temperature or owner
        schema: {type: string}
      - name: cluster
        in: query
        description: Only this cluster's
        schema: {type: string}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  nodes:
                    type: array
                    items:
                      type: [string, 'null']
                  counts:
                    type: array
                    items:
                      type: [number, 'null']
                  states:
                    type: [string, 'null']
                  values:
                    type: array
                    items:
                      type: [number, 'null']
                  owners:
                    type: array
                    items:
                      type: [number, 'null']
                  owner_names:
                    type: array
                    items:
                      type: [string, 'null']
                  critical:
                    type: array
                    items:
                      type: [number, 'null']
                  critical_nodes:
                    type: array
                    items:
                      type: [number, 'null']
                  positions: {type: object}
                  sick:
                    type: array
                    items:
                      type: [number, 'null']
                  slices:
                    type: object
                    properties:
                      '60':
                        type: array
                        items:
                          type: array
                          items:
                            type: [number, 'null']
                  places:
                    type: array
                    items:
                      type: object
                      properties:
                        name:
                          type: [string, 'null']
                        nodes:
                          type: [number, 'null']
        default: {$ref: '#/components/responses/error'}
  /queue:
    get:
      summary: Waiting jobs and pods, and Slurm's nodes and partitions
      parameters:
      - name: cluster
        in: query
        description: Only this cluster's
        schema: {type: string}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  node_states:
                    type: array
                    items: {type: object}
                  partitions:
                    type: array
                    items: {type: object}
                  reasons:
                    type: array
                    items: {type: object}
                  pods:
                    type: array
                    items: {type: object}
                  pods_total:
                    type: [number, 'null']
        default: {$ref: '#/components/responses/error'}
  /free:
    get:
      summary: Where that many GPUs are free, the tightest fit first
      parameters:
      - name: gpus
        in: query
        description: How many, on one node
        schema: {type: string}
      - name: nodes
        in: query
        description: On each of this many nodes, as close together as can be. It adds `together`
        schema: {type: string}
      - name: memory_bytes
        in: query
        description: Unused on each
        schema: {type: string}
      - name: model
        in: query
        description: Words of the model's name
        schema: {type: string}
      - name: node
        in: query
        description: Only on this node
        schema: {type: string}
      - name: cluster
        in: query
        description: Only this cluster's
        schema: {type: string}
      - name: limit
        in: query
        description: How many items; 1,000 unless given. A CSV with no limit or offset has all
        schema: {type: string}
      - name: offset
        in: query
        description: How many to skip
        schema: {type: string}
      - name: sort
        in: query
        description: A field, with - before it for descending
        schema: {type: string}
      - name: fields
        in: query
        description: Only these fields, parted by commas
        schema: {type: string}
      - name: format
        in: query
        description: json, or csv for a spreadsheet
        schema: {type: string}
      - name: q
        in: query
        description: Only items that mention this text. Any field is a filter too, also with .min, .like or .has
        schema: {type: string}
      - name: search
        in: query
        description: Only items with this in their name or number, the nearest first
        schema: {type: string}
      - name: values
        in: query
        description: In place of the items, each value of this field and its count
        schema: {type: string}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  items:
                    type: array
                    items:
                      type: object
                      properties:
                        node:
                          type: [string, 'null']
                        model:
                          type: [string, 'null']
                        indexes:
                          type: array
                          items:
                            type: [number, 'null']
                        uuids:
                          type: array
                          items:
                            type: [string, 'null']
                        mig_profile:
                          type: [string, 'null']
                        gpus_free:
                          type: [number, 'null']
                        memory_unused_bytes:
                          type: [number, 'null']
                        scheduler:
                          type: [string, 'null']
                        partitions:
                          type: array
                          items:
                            type: [string, 'null']
                        selector:
                          type: [string, 'null']
                        ask_for:
                          type: [string, 'null']
                        vendor:
                          type: [string, 'null']
                        warning:
                          type: [string, 'null']
                        cluster:
                          type: [string, 'null']
                        places:
                          type: array
                          items:
                            type: [string, 'null']
                  total:
                    type: [number, 'null']
                  nearest:
                    type: array
                    items: {type: object}
                  silent_schedulers:
                    type: array
                    items: {type: object}
                  reason:
                    type: [string, 'null']
                  sick_nodes:
                    type: array
                    items:
                      type: object
                      properties:
                        node:
                          type: [string, 'null']
                        gpus:
                          type: [number, 'null']
                        fault:
                          type: [string, 'null']
                  demo: {type: boolean}
        default: {$ref: '#/components/responses/error'}
  /capacity:
    get:
      summary: The GPUs that would have kept waits short, and demand, by model; over 30 days unless given
      parameters:
      - name: model
        in: query
        description: Words of the model's name
        schema: {type: string}
      - name: wait_limit
        in: query
        description: needed_gpus would have started 95 % of jobs within this time; 10m unless given
        schema: {type: string}
      - name: cluster
        in: query
        description: Only this cluster's
        schema: {type: string}
      - name: limit
        in: query
        description: How many items; 1,000 unless given. A CSV with no limit or offset has all
        schema: {type: string}
      - name: offset
        in: query
        description: How many to skip
        schema: {type: string}
      - name: sort
        in: query
        description: A field, with - before it for descending
        schema: {type: string}
      - name: fields
        in: query
        description: Only these fields, parted by commas
        schema: {type: string}
      - name: format
        in: query
        description: json, or csv for a spreadsheet
        schema: {type: string}
      - name: q
        in: query
        description: Only items that mention this text. Any field is a filter too, also with .min, .like or .has
        schema: {type: string}
      - name: search
        in: query
        description: Only items with this in their name or number, the nearest first
        schema: {type: string}
      - name: values
        in: query
        description: In place of the items, each value of this field and its count
        schema: {type: string}
      - name: from
        in: query
        description: The start, in Unix seconds or as a date
        schema: {type: string}
      - name: to
        in: query
        description: The end; now unless given
        schema: {type: string}
      - name: since
        in: query
        description: The start, as in 7d
        schema: {type: string}
      - name: month
        in: query
        description: 'In place of those: 2026-03, this or last, in the hub''s time zone'
        schema: {type: string}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  items:
                    type: array
                    items:
                      type: object
                      properties:
                        model:
                          type: [string, 'null']
                        gpus:
                          type: [number, 'null']
                        demand_peak_gpus:
                          type: [number, 'null']
                        demand_p95_gpus:
                          type: [number, 'null']
                        wait_median_seconds:
                          type: [number, 'null']
                        wait_p95_seconds:
                          type: [number, 'null']
                        stranded_gpus:
                          type: [number, 'null']
                        held_gpus:
                          type: [number, 'null']
                        waiting_gpus:
                          type: [number, 'null']
                        demand_mean_gpus:
                          type: [number, 'null']
                        jobs_started:
                          type: [number, 'null']
                        waiting_gpu_seconds:
                          type: [number, 'null']
                        waiting_beside_idle_gpu_seconds:
                          type: [number, 'null']
                        stranded_gpu_seconds:
                          type: [number, 'null']
                        jobs_measured:
                          type: [number, 'null']
                        jobs_fitting_less:
                          type: [number, 'null']
                        in_service_gpus:
                          type: [number, 'null']
                        needed_gpus:
                          type: [number, 'null']
                        needed_for_all_gpus:
                          type: [number, 'null']
                        wait_limit_seconds:
                          type: [number, 'null']
                        jobs_replayed:
                          type: [number, 'null']
                        gap_seconds:
                          type: [number, 'null']
                        verdicts:
                          type: array
                          items:
                            type: [string, 'null']
                        points:
                          type: array
                          items:
                            type: object
                            properties:
                              at:
                                type: [number, 'null']
                              supply:
                                type: [number, 'null']
                              held:
                                type: [number, 'null']
                              waiting:
                                type: [number, 'null']
                              peak:
                                type: [number, 'null']
                        week:
                          type: array
                          items:
                            type: [number, 'null']
                        waits:
                          type: array
                          items:
                            type: object
                            properties:
                              by:
                                type: [string, 'null']
                              key:
                                type: [string, 'null']
                              jobs:
                                type: [number, 'null']
                              median_seconds:
                                type: [number, 'null']
                              p95_seconds:
                                type: [number, 'null']
                              longest_seconds:
                                type: [number, 'null']
                        stranded_nodes:
                          type: array
                          items:
                            type: object
                            properties:
                              node:
                                type: [string, 'null']
                              gpus:
                                type: [number, 'null']
                              why:
                                type: [string, 'null']
                        too_short: {type: boolean}
                  total:
                    type: [number, 'null']
                  from:
                    type: [number, 'null']
                  to:
                    type: [number, 'null']
                  step:
                    type: [number, 'null']
                  totals:
                    type: object
                    properties:
                      model:
                        type: [string, 'null']
                      gpus:
                        type: [number, 'null']
                      demand_peak_gpus:
                        type: [number, 'null']
                      demand_p95_gpus:
                        type: [number, 'null']
                      wait_median_seconds:
                        type: [number, 'null']
                      wait_p95_seconds:
                        type: [number, 'null']
                      stranded_gpus:
                        type: [number, 'null']
                      held_gpus:
                        type: [number, 'null']
                      waiting_gpus:
                        type: [number, 'null']
                      demand_mean_gpus:
                        type: [number, 'null']
                      jobs_started:
                        type: [number, 'null']
                      waiting_gpu_seconds:
                        type: [number, 'null']
                      waiting_beside_idle_gpu_seconds:
                        type: [number, 'null']
                      stranded_gpu_seconds:
                        type: [number, 'null']
                      jobs_measured:
                        type: [number, 'null']
                      jobs_fitting_less:
                        type: [number, 'null']
                      in_service_gpus:
                        type: [number, 'null']
                      needed_gpus:
                        type: [number, 'null']
                      needed_for_all_gpus:
                        type: [number, 'null']
                      wait_limit_seconds:
                        type: [number, 'null']
                      jobs_replayed:
                        type: [number, 'null']
                      gap_seconds:
                        type: [number, 'null']
                      verdicts:
                        type: array
                        items:
                          type: [string, 'null']
                      points:
                        type: array
                        items:
                          type: object
                          properties:
                            at:
                              type: [number, 'null']
                            supply:
                              type: [number, 'null']
                            held:
                              type: [number, 'null']
                            waiting:
                              type: [number, 'null']
                            peak:
                              type: [number, 'null']
                      week:
                        type: array
                        items:
                          type: [number, 'null']
                      waits:
                        type: array
                        items:
                          type: object
                          properties:
                            by:
                              type: [string, 'null']
                            key:
                              type: [string, 'null']
                            jobs:
                              type: [number, 'null']
                            median_seconds:
                              type: [number, 'null']
                            p95_seconds:
                              type: [number, 'null']
                            longest_seconds:
                              type: [number, 'null']
                      stranded_nodes:
                        type: array
                        items:
                          type: object
                          properties:
                            node:
                              type: [string, 'null']
                            gpus:
                              type: [number, 'null']
                            why:
                              type: [string, 'null']
                      too_short: {type: boolean}
                  demo: {type: boolean}
        default: {$ref: '#/components/responses/error'}
  /me:
    get:
      summary: Who is asking
      parameters: []
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  name:
                    type: [string, 'null']
                  role:
                    type: [string, 'null']
                  groups:
                    type: array
                    items:
                      type: [string, 'null']
                  leads:
                    type: array
                    items:
                      type: [string, 'null']
                  visibility:
                    type: [string, 'null']
                  way:
                    type: [string, 'null']
                  has_session: {type: boolean}
                  token_id:
                    type: [string, 'null']
                  sign_out_url:
                    type: [string, 'null']
                  is_shared: {type: boolean}
                  notice:
                    type: [string, 'null']
        default: {$ref: '#/components/responses/error'}
  /session:
    post:
      summary: Trade the bearer token for a browser's session cookie
      parameters: []
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  name:
                    type: [string, 'null']
                  role:
                    type: [string, 'null']
                  groups:
                    type: array
                    items:
                      type: [string, 'null']
                  leads:
                    type: array
                    items:
                      type: [string, 'null']
                  visibility:
                    type: [string, 'null']
                  way:
                    type: [string, 'null']
                  has_session: {type: boolean}
                  token_id:
                    type: [string, 'null']
                  sign_out_url:
                    type: [string, 'null']
                  is_shared: {type: boolean}
                  notice:
                    type: [string, 'null']
        default: {$ref: '#/components/responses/error'}
      requestBody:
        description: Nothing
        content:
          application/json:
            schema: {type: object}
    delete:
      summary: Sign out
      parameters: []
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  name:
                    type: [string, 'null']
                  role:
                    type: [string, 'null']
                  groups:
                    type: array
                    items:
                      type: [string, 'null']
                  leads:
                    type: array
                    items:
                      type: [string, 'null']
                  visibility:
                    type: [string, 'null']
                  way:
                    type: [string, 'null']
                  has_session: {type: boolean}
                  token_id:
                    type: [string, 'null']
                  sign_out_url:
                    type: [string, 'null']
                  is_shared: {type: boolean}
                  notice:
                    type: [string, 'null']
        default: {$ref: '#/components/responses/error'}
  /tokens:
    post:
      summary: Make a personal token, which is shown only this once
      parameters: []
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  id:
                    type: [string, 'null']
                  user:
                    type: [string, 'null']
                  note:
                    type: [string, 'null']
                  created_at:
                    type: [number, 'null']
                  last_used_at:
                    type: [number, 'null']
                  expires_at:
                    type: [number, 'null']
                  parent:
                    type: [string, 'null']
                  token:
                    type: [string, 'null']
        default: {$ref: '#/components/responses/error'}
      requestBody:
        description: Whose, what for, and how long it lasts
        content:
          application/json:
            schema:
              type: object
              properties:
                user: {type: string}
                note: {type: string}
                seconds: {type: number}
    get:
      summary: The caller's personal tokens; for an admin, everyone's
      parameters:
      - name: limit
        in: query
        description: How many items; 1,000 unless given. A CSV with no limit or offset has all
        schema: {type: string}
      - name: offset
        in: query
        description: How many to skip
        schema: {type: string}
      - name: sort
        in: query
        description: A field, with - before it for descending
        schema: {type: string}
      - name: fields
        in: query
        description: Only these fields, parted by commas
        schema: {type: string}
      - name: format
        in: query
        description: json, or csv for a spreadsheet
        schema: {type: string}
      - name: q
        in: query
        description: Only items that mention this text. Any field is a filter too, also with .min, .like or .has
        schema: {type: string}
      - name: search
        in: query
        description: Only items with this in their name or number, the nearest first
        schema: {type: string}
      - name: values
        in: query
        description: In place of the items, each value of this field and its count
        schema: {type: string}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  items:
                    type: array
                    items:
                      type: object
                      properties:
                        id:
                          type: [string, 'null']
                        user:
                          type: [string, 'null']
                        note:
                          type: [string, 'null']
                        created_at:
                          type: [number, 'null']
                        last_used_at:
                          type: [number, 'null']
                        expires_at:
                          type: [number, 'null']
                        parent:
                          type: [string, 'null']
                  total:
                    type: [number, 'null']
                  demo: {type: boolean}
        default: {$ref: '#/components/responses/error'}
  /tokens/{id}:
    delete:
      summary: Revoke a personal token
      parameters:
      - name: id
        in: path
        required: true
        schema: {type: string}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  id:
                    type: [string, 'null']
                  user:
                    type: [string, 'null']
                  note:
                    type: [string, 'null']
                  created_at:
                    type: [number, 'null']
                  last_used_at:
                    type: [number, 'null']
                  expires_at:
                    type: [number, 'null']
                  parent:
                    type: [string, 'null']
        default: {$ref: '#/components/responses/error'}
  /users/{id}/unbind:
    post:
      summary: Free a name from the provider's account that first signed in with it
      parameters:
      - name: id
        in: path
        required: true
        schema: {type: string}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  name:
                    type: [string, 'null']
        default: {$ref: '#/components/responses/error'}
      requestBody:
        description: Nothing
        content:
          application/json:
            schema: {type: object}
  /audit:
    get:
      summary: Who changed what, the newest first
      parameters:
      - name: limit
        in: query
        description: How many items; 1,000 unless given. A CSV with no limit or offset has all
        schema: {type: string}
      - name: offset
        in: query
        description: How many to skip
        schema: {type: string}
      - name: sort
        in: query
        description: A field, with - before it for descending
        schema: {type: string}
      - name: fields
        in: query
        description: Only these fields, parted by commas
        schema: {type: string}
      - name: format
        in: query
        description: json, or csv for a spreadsheet
        schema: {type: string}
      - name: q
        in: query
        description: Only items that mention this text. Any field is a filter too, also with .min, .like or .has
        schema: {type: string}
      - name: search
        in: query
        description: Only items with this in their name or number, the nearest first
        schema: {type: string}
      - name: values
        in: query
        description: In place of the items, each value of this field and its count
        schema: {type: string}
      - name: from
        in: query
        description: The start, in Unix seconds or as a date
        schema: {type: string}
      - name: to
        in: query
        description: The end; now unless given
        schema: {type: string}
      - name: since
        in: query
        description: The start, as in 7d
        schema: {type: string}
      - name: month
        in: query
        description: 'In place of those: 2026-03, this or last, in the hub''s time zone'
        schema: {type: string}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  items:
                    type: array
                    items:
                      type: object
                      properties:
                        at:
                          type: [number, 'null']
                        user:
                          type: [string, 'null']
                        action:
                          type: [string, 'null']
                        subject:
                          type: [string, 'null']
                        note:
                          type: [string, 'null']
                        way:
                          type: [string, 'null']
                        address:
                          type: [string, 'null']
                  total:
                    type: [number, 'null']
                  demo: {type: boolean}
        default: {$ref: '#/components/responses/error'}
