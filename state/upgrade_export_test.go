package state

// SetMigrations makes up the formats after the first.
func (db *DB) SetMigrations(steps ...func(key string, data []byte) ([]byte, error)) {
	db.migrations = nil
	for _, step := range steps {
		db.migrations = append(db.migrations, step)
	}
}

func Migrations() int { return len(migrations()) }
