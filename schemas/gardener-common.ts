export const apiVersion = 'core.gardener.cloud/v1beta1';

export const text: { type: 'string' } = { type: 'string' };
