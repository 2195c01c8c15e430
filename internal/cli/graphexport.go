package cli

import (
	"context"
	"encoding/json"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/door/render"
)

func exportGraphCommand(c *cli) *cobra.Command {
	var withTables bool
	format := choice{value: "cypher", options: []string{"cypher", "graphml", "json"}}

	cmd := c.remote("export", "Write the concept graph as Cypher or GraphML", cobra.NoArgs, func(ctx context.Context, api *client.Client, _ []string) error {
		if c.aiOutput {
			format.value = "json"
		}
		if withTables && format.value != "cypher" {
			return usage{errors.New("--tables goes only with --format cypher")}
		}

		graph, err := api.Graph(ctx)
		if err != nil {
			return err
		}
		if len(graph.Nodes) == 0 {
			c.notef("The graph of project %s is empty. A cycle builds it from the runs.", api.Project)
		}

		switch {
		case format.value == "json":
			return json.NewEncoder(c.out).Encode(graph)
		case format.value == "graphml":
			return render.GraphML(c.out, graph)
		case withTables:
			if _, err := io.WriteString(c.out, render.GraphTables); err != nil {
				return err
			}
		}

		return render.Cypher(c.out, graph)
	})

	cmd.Example = `  nightlearn dream export --tables > graph.cypher
  nightlearn dream export --format graphml > graph.graphml`
	cmd.Flags().Var(&format, "format", "cypher, graphml or json")
	cmd.Flags().BoolVar(&withTables, "tables", false, "declare the tables first, as Ladybug and Kùzu need")
	return cmd
}
