package client_test

import (
	"context"
	"fmt"
	"log"

	"github.com/nightlearn/nightlearn/client"
)

// An agent asks for advice, works, and reports with the recall's id, which closes the trials of that advice.
func Example() {
	ctx := context.Background()
	c := client.New(serverURL, "shop")
	input := map[string]any{"task": "Cover the invoice parser"}

	advice, err := c.Recall(ctx, client.RecallRequest{AgentType: "tester", Input: input})
	if err != nil {
		log.Fatal(err)
	}

	receipt, err := c.Record(ctx, client.Experience{
		AgentType: "tester", RecallID: advice.RecallID, Execution: client.Execution{Input: input, Success: new(true)},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(advice.Patterns), "patterns,", receipt.Accepted, "accepted")
	// Output: 0 patterns, 1 accepted
}

func ExampleClient_Record() {
	runs := make([]client.Experience, 1200)
	for i := range runs {
		runs[i] = client.Experience{ID: fmt.Sprint("run-", i), AgentType: "tester"}
	}
	runs[1000].Outcome.QualityScore = new(7.0)

	receipt, err := client.New(serverURL, "batches").Record(context.Background(), runs...)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(receipt.Accepted, "accepted; run", receipt.Rejected[0].Line, "was not:", receipt.Rejected[0].Error)
	// Output: 1199 accepted; run 1001 was not: outcome.quality_score: 7 is outside 0 to 1
}

func ExampleClient_Sleep() {
	cycle, err := client.New(serverURL, "sleepy").Sleep(context.Background(), client.CycleRequest{Wait: true})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(cycle.Status, "after", len(cycle.Phases), "phases")
	// Output: completed after 4 phases
}
