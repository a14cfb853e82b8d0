"""For each of DuckDB's settings, a value other than its default, or the reason for giving none."""

# These change what SQL means, how it is planned or how rows leave DuckDB. Every query runs on each.
FAR_REACHING = {
    "arrow_large_buffer_size": ["true"],
    "arrow_lossless_conversion": ["true"],
    "arrow_output_list_view": ["true"],
    "arrow_output_version": ["'1.5'"],
    "calendar": ["'buddhist'", "'hebrew'"],
    "default_collation": ["'nocase'"],
    "default_null_order": ["'NULLS_FIRST'"],
    "default_order": ["'DESC'"],
    "dialect_compatibility_mode": ["'spark'"],
    "disable_timestamptz_casts": ["true"],
    "enable_optimizer": ["false"],
    "errors_as_json": ["true"],
    "explain_output": ["'all'", "'optimized_only'"],
    "ieee_floating_point_ops": ["false"],
    "integer_division": ["true"],
    "preserve_identifier_case": ["'uppercase'", "'lowercase'"],
    "preserve_insertion_order": ["false"],
    "produce_arrow_string_view": ["true"],
    "python_enable_replacements": ["false"],
    "timezone": ["'America/New_York'"],
    "warnings_as_errors": ["true"],
}
# What must be set first, for a setting to have any effect.
FIRST = {
    "arrow_output_list_view": "arrow_output_version = '1.5'",
    "produce_arrow_string_view": "arrow_output_version = '1.4'",
    "logging_level": "enable_logging = true",
    "warnings_as_errors": "enable_logging = true",
}

_BY_VALUE = {
    "true": """
        allocator_background_threads allow_extensions_metadata_mismatch binary_as_string
        cache_local_files disable_parquet_prefetching enable_fsst_vectors
        enable_http_metadata_cache enable_logging enable_macro_dependencies
        enable_view_dependencies external_file_cache_spill ignore_unknown_crs
        immediate_transaction_mode lock_configuration order_by_non_integer_literal
        parquet_can_have_nan parquet_metadata_cache prefer_range_joins prefetch_all_parquet_files
        python_scan_all_frames scheduler_process_partial temp_file_encryption""",
    "false": """
        allow_community_extensions allow_persistent_secrets autoinstall_known_extensions
        autoload_known_extensions enable_external_access enable_external_file_cache
        enable_geoparquet_conversion enable_optimistic_write enable_progress_bar
        enable_progress_bar_print parquet_use_page_index scalar_subquery_error_on_multiple_rows""",
    "0": """
        asof_loop_join_threshold auto_checkpoint_skip_wal_threshold catalog_error_max_schemas
        dynamic_or_filter_threshold external_threads geometry_minimum_shredding_size
        index_scan_max_count index_scan_percentage late_materialization_max_rows max_vacuum_tasks
        merge_join_threshold nested_loop_join_threshold pandas_analyze_sample perfect_ht_threshold
        pivot_filter_threshold read_ahead_depth variant_minimum_shredding_size""",
    "1": """
        approximate_join_order_threshold async_threads debug_checkpoint_scan_sleep_ms
        ordered_aggregate_threshold partitioned_write_flush_threshold
        partitioned_write_max_open_files parquet_prefetch_column_gap threads
        wal_autocheckpoint_entries write_buffer_row_group_count zstd_min_string_length""",
    "3": "worker_threads",
    "10": "pivot_limit",
    "200": "max_expression_depth",
    "16384": """
        default_block_size external_file_cache_remote_max_block_size initial_column_segment_size
        external_file_cache_remote_min_block_size""",
    "4096": "external_file_cache_local_max_block_size",
    "600000": "max_execution_time progress_bar_time",
    "'1KB'": "max_streaming_buffer_size streaming_buffer_size",
    "'1MB'": """
        allocator_bulk_deallocation_flush_threshold allocator_flush_threshold checkpoint_threshold
        max_temp_directory_size wal_autocheckpoint write_buffer_row_group_memory_limit""",
    "'200MB'": "block_allocator_memory max_memory memory_limit operator_memory_limit",
    "'{folder}'": """
        file_search_path home_directory secret_directory
        temp_directory""",
    "['{folder}']": "allowed_directories allowed_paths extension_directories",
    "'{folder}/log.txt'": "log_query_path profile_output profiling_output",
    "'other'": "schema",
    "'other,main'": "search_path",
    "'someone'": "password user username",
    "'QueryLog'": "disabled_log_types enabled_log_types",
    "['threads']": "allowed_configs",
    "'FALLBACK'": "allow_parser_override_extension",
    "'ENABLED'": "checkpoint_on_detach",
    "'SYNTACTIC_ERRORS_DO_NOT_INVALIDATE'": """
        current_transaction_invalidation_policy default_transaction_invalidation_policy""",
    "'memory'": "default_secret_storage",
    "'dictionary,fsst'": "disabled_compression_methods",
    "'LocalFileSystem'": "disabled_filesystems",
    "'expression_rewriter,filter_pushdown,statistics_propagation'": "disabled_optimizers",
    "'no_output'": "enable_profiling",
    "'GRID'": "external_file_cache_request_sizing",
    "'rle'": "force_compression",
    "'NONE'": "fsync_mode",
    "'geojson'": "json_geometry_format",
    "'TRACE'": "logging_level",
    "'DISABLE_SELECTED'": "logging_mode",
    "'stdout'": "logging_sink",
    "'NULLS_FIRST'": "null_order",
    "'off'": "pin_threads",
    "'ALL'": "profiling_coverage",
    "MAP {{'max_extra_lines': '1'}}": "profiling_renderer_settings",
    "'TABLE'": "show_behavior",
    "'DEBUG_FORCE_ALWAYS'": "storage_block_prefetch",
    "'v1.4.0'": "storage_compatibility_version",
    "['query.*']": "tracked_metrics",
    "'NO_VALIDATION'": "validate_external_file_cache",
}
# A seeded sample of the queries runs on each of these.
OTHERS = {name: [value] for value, names in _BY_VALUE.items() for name in names.split()}

_BY_REASON = {
    "concerns only the network": """
        allow_extension_repositories autoinstall_extension_repository custom_extension_repository
        custom_user_agent http_client_pool_capacity http_proxy http_proxy_password
        http_proxy_username http_retry_quota_throttled http_retry_throttled_wait_ms
        redact_http_logs""",
    "cannot be changed once the database is open": """
        access_mode allow_unredacted_secrets allow_unsigned_extensions
        disable_database_invalidation duckdb_api extension_repository_directory
        standard_vector_size""",
    "has no other value without a native extension": "active_grammar_extensions current_dialect",
}
SKIPPED = {name: reason for reason, names in _BY_REASON.items() for name in names.split()}
