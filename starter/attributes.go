package starter

import (
	"context"
	"errors"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/operatorservice/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	sdk "go.temporal.io/sdk/temporal"

	"github.com/nightlearn/nightlearn/workflows"
)

// RegisterSearchAttributes adds those that the namespace lacks. Temporal Cloud lets a worker neither list nor add them,
// so a query finds out whether an operator has.
func (s *Starter) RegisterSearchAttributes(ctx context.Context) error {
	return call(ctx, "register the search attributes", func(ctx context.Context) error {
		missing := map[string]enums.IndexedValueType{}
		for _, key := range []sdk.SearchAttributeKeyKeyword{workflows.ProjectAttribute, workflows.PhaseAttribute} {
			_, err := s.Client.CountWorkflow(ctx, &workflowservice.CountWorkflowExecutionsRequest{Query: key.GetName() + " = 'any'"})
			if _, unknown := errors.AsType[*serviceerror.InvalidArgument](err); unknown {
				missing[key.GetName()] = key.GetValueType()
			} else if err != nil {
				return err
			}
		}

		if len(missing) == 0 {
			return nil
		}

		_, err := s.Client.OperatorService().AddSearchAttributes(ctx,
			&operatorservice.AddSearchAttributesRequest{Namespace: s.Namespace, SearchAttributes: missing})
		if _, addedMeanwhile := errors.AsType[*serviceerror.AlreadyExists](err); addedMeanwhile {
			return nil
		}
		return err
	})
}
