def schema() -> None:
    """Print the JSON Schema of workflow files, for editors."""
    from pleach.cli.terminal import print_json
    from pleach.graph.schema.json_schema import workflow_schema

    print_json(workflow_schema(), indent=2)
