package opencode

import (
	"cmp"
	"context"

	"agentsview/sources"
	"agentsview/sources/internal/sqlite"
	"agentsview/sources/opencode/internal/store"
	"agentsview/sources/opencode/internal/usage"
)

var _ sources.UsageScanner = agent{}

func (a agent) ScanUsage(ctx context.Context, scan *sources.UsageScan) {
	var discovery sources.Result
	databases := store.FindDatabases(a.variant, scan.Machine, scan.Homes, &discovery)
	for _, problem := range discovery.Problems {
		scan.Fail(problem.File.OnDisk(), problem.Kind)
	}
	err := sources.RunParallel(ctx, len(databases), func(index int) {
		database := &databases[index]
		if !database.MayBeInUse && database.Modified.Before(scan.From) {
			return
		}
		// A retry adds no duplicates, because every record has a key.
		err := database.Read(ctx, func(db *sqlite.DB) error { return a.scanDatabase(db, scan) })
		scan.Fail(database.Path, err)
	})
	scan.Fail("", err)
}

func (a agent) scanDatabase(db *sqlite.DB, scan *sources.UsageScan) error {
	schema, err := store.ReadSchema(db)
	if err != nil {
		return err
	}
	for table := range schema {
		query := a.selectRequestQuery(schema, table)
		tableErr := usage.ScanRequests(db, query, scan.From, scan.AddRecords)
		err = cmp.Or(store.IgnoreRecordError(tableErr), err, tableErr)
	}
	return err
}

func (a agent) selectRequestQuery(schema store.Schema, table string) usage.RequestQuery {
	switch {
	case table == store.V1Table && a.variant.HasSubagentCostInMessage:
		return usage.SelectV1Steps()
	case table == store.V1Table:
		return usage.SelectV1Messages()
	case schema[store.V1Table] != "":
		return usage.SelectV2MessagesWithoutV1()
	default:
		return usage.SelectV2Messages()
	}
}
