package site

import (
	"context"
	"fmt"
	"io"
	"net/http"
)

// Registry is a service outside the cluster, by its URL.
type Registry string

// Ensure returns the site's record, and makes one if there is none.
func (r Registry) Ensure(ctx context.Context, site string) (string, error) {
	record, err := r.call(ctx, http.MethodGet, site)
	if err == nil && record == "" {
		record, err = r.call(ctx, http.MethodPost, site)
	}
	return record, err
}

// Remove deletes the site's record, if it has one.
func (r Registry) Remove(ctx context.Context, site string) error {
	_, err := r.call(ctx, http.MethodDelete, site)
	return err
}

func (r Registry) call(ctx context.Context, method, site string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, method, string(r)+"/records/"+site, nil)
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	switch {
	case response.StatusCode == http.StatusNotFound:
		return "", nil
	case response.StatusCode >= 300:
		return "", fmt.Errorf("the registry says %s", response.Status)
	}
	return string(body), err
}
